"""What every report shares: its style, its scripts and the frame around its sections."""

from pathlib import Path

from markupsafe import Markup

from service.presentation import charts
from service.presentation.templating import templates_in

# A report loads nothing and sends nothing. Whoever serves one sends this as its policy.
POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"

_FOLDER = Path(__file__).with_name("templates")
templates = templates_in(_FOLDER, used_once=True)
templates.globals["embed"] = charts.embed


def page(kind: str, title: str, body: Markup) -> str:
    """A whole file: `body` under a masthead, with all that is needed to draw its charts."""
    needed = (charts.plotly_script(), charts.DRAW_SCRIPT) if 'class="chart"' in body else ()
    style = Markup((_FOLDER / "report.css").read_text("utf-8"))
    top = templates.get_template("shell.html").render(
        kind=kind, title=title, body=body, style=style, policy=POLICY, scripted=bool(needed)
    )
    scripts = (x for path in needed for x in ("\n<script>", path.read_text("utf-8"), "</script>"))
    return "".join([top, *scripts, "\n</body>\n</html>\n"])
