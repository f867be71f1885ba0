"""A program's alert in plain words. It quotes no figure, so there is none to withhold."""

from datetime import date

from trustcast.alerts.wording import Words, sentences
from trustcast.results.programs import ProgramDrop


def words(drop: ProgramDrop | None, language: str) -> Words:
    """None stands for a drop that no longer appears, since its weeks were run again."""
    texts = sentences(language)
    if drop is None:
        return Words(**texts["program"]["run_again"])
    names = (texts["names"].get(name, name.replace("_", " ")) for name in drop.classes)
    blanks = {
        "classes": ", ".join(map(texts["program"]["quoted"].format, names)),
        "judged_week": day(drop.judged_week, language),
    }
    parts = texts["program"][drop.outcome or "firing"]
    if drop.firing:
        parts = parts | {"cause": texts["program"][drop.direction]}
    return Words(**{name: text.format_map(blanks) for name, text in parts.items()})


def day(value: date, language: str) -> str:
    return value.strftime(sentences(language)["program"]["date"])
