"""Finding learners in free text, by their ids and names. It errs towards finding too many."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from string import ascii_lowercase
from typing import NamedTuple

from anyascii import anyascii

MASK = "[…]"
_LONG_ID = 5  # from this length, an id also counts inside a word
_WORD = re.compile(r"[^\W_]+")
_TOKEN = re.compile(r"[^\s,;()\[\]<>\"“”«»!?]+")
_BREAK = re.compile(r"[^\w-]")
_RUN = re.compile(r"\d+|[^\W\d_]+")
_SENTENCE_START = re.compile(r"(?:^|[.!?:])[^\w.!?:]*\b")
# Words that are often written with a capital, and are one letter away from a name.
_ORDINARY = {"marks", "grades", "data", "dates", "check", "moodle", "canvas", "kafka"}
_ORDINARY |= {"march", "april", "june", "july", "monday", "friday"}


class Known(NamedTuple):
    learner: str
    name: str | None = None
    email: str | None = None


class Mention(NamedTuple):
    start: int
    end: int
    learners: set[str]  # whom it may mean


class Names:
    """Ids, logins and the words of names, whatever their case and accents.

    In a large school most words are close to somebody's name. So if `likely` is given, only for
    those learners does a name count in lower case, misspelt or shortened.

    >>> Names([Known("s-17", "Zoë O’Quill")]).mask("Ask ZOE (s-17): O'Quil's marks are late.")
    "Ask […] ([…]): O'[…]'s marks are late."
    """

    def __init__(self, people: Iterable[Known], likely: Collection[str] | None = None) -> None:
        self._likely = likely
        self._ids, parts = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
        for learner, name, email in people:
            login = (email or "").partition("@")[0]
            for label in filter(None, (learner, email, login if len(login) >= _LONG_ID else "")):
                self._ids[label.casefold()].add(learner)
            for part in _WORD.findall(composed(name or "")):
                parts[part].add(learner)
        self._longest_id = max(map(len, self._ids), default=0)
        self._words = defaultdict[str, set[str]](set)
        for part, learners in parts.items():
            if len(part) > 1 and not part.isdigit():
                self._words[_folded(part)] |= learners
        self._longest_word = max(map(len, self._words), default=0)
        self._numbers = {x: own for x, own in parts.items() if x.isdigit()}  # as in "Learner 7"
        # A script with no capitals may have no spaces either.
        self._uncased = {
            x: own for x, own in parts.items() if not x.isascii() and x.lower() == x.upper()
        }

    def mask(self, text: str) -> str:
        text, kept, done = composed(text), [], 0
        for start, end, _ in sorted(self._mentions(text), key=lambda each: each.start):
            if start >= done:
                kept += [text[done:start], MASK]
            done = max(done, end)
        return "".join(kept) + text[done:]

    def learners(self, text: str) -> set[str]:
        """Those whom the text may name."""
        return {learner for each in self._mentions(composed(text)) for learner in each.learners}

    def _mentions(self, text: str) -> Iterator[Mention]:
        for token in _TOKEN.finditer(text):
            yield from self._ids_in(token[0], token.start())
        for part in (each for each in self._uncased if each in text):
            for found in re.finditer(re.escape(part), text):
                yield Mention(*found.span(), self._uncased[part])
        words = list(_WORD.finditer(text))
        starts = {each.end() for each in _SENTENCE_START.finditer(text)}
        meant = [self._meant(word[0], word.start() in starts) for word in words]
        for place, word in enumerate(words):
            before, after = (_joined(words, place, step) for step in (-1, 1))
            beside = (meant[place - 1] if before else set()) | (
                meant[place + 1] if after else set()
            )
            if meant[place]:  # two words of one name leave out those who share only one
                yield Mention(*word.span(), meant[place] & beside or meant[place])
            elif before and (own := meant[place - 1] & self._numbers.get(word[0], set())):
                yield Mention(words[place - 1].start(), word.end(), own)
            elif beside and _may_be_a_name(word[0]) and word.start() not in starts:
                yield Mention(*word.span(), beside)  # a nickname beside a surname

    def _ids_in(self, token: str, offset: int) -> Iterator[Mention]:
        """An id may stand between punctuation, or in a link."""
        breaks = {0, len(token), *(at for x in _BREAK.finditer(token) for at in x.span())}
        cuts = sorted(breaks.union(at for x in _RUN.finditer(token) for at in x.span()))
        for place, start in enumerate(cuts):
            for end in cuts[place + 1 : place + 1 + self._longest_id]:
                own = self._ids.get(token[start:end].casefold())
                if own and (end - start >= _LONG_ID or {start, end} <= breaks):
                    yield Mention(offset + start, offset + end, own)

    def _meant(self, word: str, starts_sentence: bool) -> set[str]:
        folded = _folded(word)
        if len(folded) > 2 * self._longest_word:
            return set()
        exact = self._having([folded])
        if exact and not word.islower():
            return exact
        found = exact | self._run_together(folded)
        if not found and _may_be_a_name(word):
            if len(folded) >= 4 + starts_sentence:
                found |= self._having(_misspellings(folded))
            if len(folded) >= 7:
                found |= self._having([folded[:-2]])  # with an ending
            if len(folded) >= 3 and not starts_sentence:
                found |= self._having(x for x in self._by_start[folded[:3]] if x.startswith(folded))
        return found if self._likely is None else {x for x in found if x in self._likely}

    def _run_together(self, word: str) -> set[str]:
        """Two words of one name, as in a login."""
        halves = ((word[:at], word[at:]) for at in range(2, len(word) - 1))
        return {x for first, last in halves for x in self._having([first]) & self._having([last])}

    def _having(self, words: Iterable[str]) -> set[str]:
        return set().union(*(self._words[each] for each in words if each in self._words))

    @cached_property
    def _by_start(self) -> defaultdict[str, list[str]]:
        found = defaultdict(list)
        for word in self._words:
            found[word[:3]].append(word)
        return found


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _folded(word: str) -> str:
    return (word if word.isascii() else anyascii(word)).lower()


def _may_be_a_name(word: str) -> bool:
    capitalised = word[0].isupper() and word.isalpha() and not word.isupper()
    return capitalised and word.lower() not in _ORDINARY


def _joined(words: list[re.Match[str]], place: int, step: int) -> bool:
    """Whether only a space or a hyphen stands between a word and its neighbour."""
    if not 0 <= place + step < len(words):
        return False
    first, last = (words[each] for each in sorted((place, place + step)))
    return first.string[first.end() : last.start()] in (" ", "-")


def _misspellings(word: str) -> Iterator[str]:
    """With a letter left out, swapped with the next, changed or added."""
    for head, tail in ((word[:at], word[at:]) for at in range(len(word) + 1)):
        yield head + tail[1:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        for letter in ascii_lowercase:
            yield from (head + letter + tail[1:], head + letter + tail)
