"""The report as a page, and as a folder."""

from pathlib import Path

import jinja2
import pandas as pd
from markupsafe import Markup

from service.presentation import wording
from service.presentation.spreadsheet import write_csv
from service.report import shell
from service.study.report.responses import StudyResponses
from service.study.report.sections import sections
from trustcast.study import responses

_TEMPLATES = shell.templates.overlay(loader=jinja2.FileSystemLoader(Path(__file__).parent))


def page(collected: StudyResponses) -> str:
    body = _TEMPLATES.get_template("report.html").render(sections(collected))
    title = wording.listing(dict.fromkeys(" ".join(study.name) for study in collected.studies))
    return shell.page("Trust study", title, Markup(body))


def write(collected: StudyResponses, folder: Path) -> list[Path]:
    findings = collected.findings
    tables = {
        "answers": responses.pseudonymous(collected.rows),
        "items": _items(collected),
        "means": findings.means.rename(columns={"p": "shapiro_p", "p_holm": "shapiro_p_holm"}),
        "tests": findings.differences,
        "correlations": findings.correlations,
        "usability": findings.usability,
        "trust": findings.computed.rename(columns={"mean": "measured"}),
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "report.html").write_text(page(collected), "utf-8")
    for name, table in tables.items():
        write_csv(table, folder / f"{name}.csv")
    return [folder / "report.html", *(folder / f"{name}.csv" for name in tables)]


def _items(collected: StudyResponses) -> pd.DataFrame:
    """What each column of the answers asked."""
    return pd.DataFrame(
        {"study": study.id, "item": column, "text": item.text, "reversed": item.reversed}
        | {"points": part.points, "validated": part.validated, "source": part.source}
        for study in collected.studies
        for name, part in study.wording.parts.items()
        for column, item in zip(study.wording.columns(name), part.items, strict=True)
    )
