"""Questionnaires, which are files, and their scores."""

import tomllib
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
import pandas as pd

from trustcast import text
from trustcast.errors import InputError

OUR_WORDING = Path(__file__).with_name("wording")
USABILITY = "usability"  # the last screen, which shows no explanation
Text = Annotated[str, msgspec.Meta(min_length=1, max_length=500)]


class LikertItem(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    text: Text
    topic: str = ""  # a word or two, for charts
    reversed: bool = False  # agreeing counts against


class Questionnaire(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Statements, each answered from 1 to `points`."""

    title: Text
    answers: Annotated[tuple[str, ...], msgspec.Meta(min_length=2, max_length=11)]
    items: Annotated[tuple[LikertItem, ...], msgspec.Meta(min_length=1, max_length=50)]
    instruction: str = ""
    language: str = "en"
    source: str = ""
    validated: bool = False

    @property
    def points(self) -> int:
        return len(self.answers)

    def score(self, answers: pd.DataFrame) -> "pd.Series[float]":
        """Each row's mean over the items that it answers, with reversed items turned round.

        >>> items = (LikertItem("It misleads", reversed=True), LikertItem("It helps"))
        >>> Questionnaire("", ("no", "maybe", "yes"), items).score(pd.DataFrame([[1, 2]])).tolist()
        [2.5]
        """
        turned = np.array([item.reversed for item in self.items])
        return pd.DataFrame(
            np.where(turned, self.points + 1 - answers, answers), answers.index
        ).mean(axis=1)

    def share(self, scores: "pd.Series[float]") -> "pd.Series[float]":
        """Scores on a scale from 0 to 1. A hundred times this is the usability score."""
        return (scores - 1) / (self.points - 1)


class Wording(msgspec.Struct, frozen=True):
    """The three questionnaires of a study."""

    trust: Questionnaire
    satisfaction: Questionnaire
    usability: Questionnaire

    @property
    def parts(self) -> dict[str, Questionnaire]:
        return msgspec.structs.asdict(self)

    @property
    def ratings(self) -> dict[str, Questionnaire]:
        """Those that are asked about each explanation."""
        return {name: part for name, part in self.parts.items() if name != USABILITY}

    @property
    def validated(self) -> bool:
        return all(part.validated for part in self.parts.values())

    @property
    def shape(self) -> list[tuple[int, list[bool]]]:
        """What two wordings must share for their answers to be analysed together."""
        return [(p.points, [item.reversed for item in p.items]) for p in self.parts.values()]

    def asked_on(self, screen: str) -> dict[str, Questionnaire]:
        return {USABILITY: self.usability} if screen == USABILITY else self.ratings

    def columns(self, *names: str) -> list[str]:
        """What the items of these questionnaires are called in forms, tables and exports."""
        return [f"{name}_{n}" for name in names for n in range(1, len(self.parts[name].items) + 1)]


def load(folder: Path = OUR_WORDING) -> Wording:
    """Read trust.toml, satisfaction.toml and usability.toml."""
    return Wording(*(_read(folder / f"{name}.toml") for name in Wording.__struct_fields__))


def _read(path: Path) -> Questionnaire:
    try:
        return msgspec.convert(tomllib.loads(text.read(path)), Questionnaire)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: save this file as UTF-8") from None
    except ValueError as error:
        raise InputError(f"{path}: {str(error).replace('$.', '')}") from None
