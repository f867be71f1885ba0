"""Seeded damage to documents, tables and bytes. `FUZZ_EXAMPLES=500` makes a longer run."""

import copy
import csv
import io
import os
import random
import traceback
import zipfile

from tests.support.platforms import as_csv

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 12))
FIRST_SEED = int(os.environ.get("FUZZ_SEED", 0))
AWKWARD = [
    "", " ", "-", "0", "-1", "1e400", "nan", "1,250", "7,5", "9" * 30, "50 %", "1/0", "\0", '"',
    "\n", "=1+1", "x" * 600, "31/02/26", "01/02/03", "0000-00-00", "9999-12-31", "5 May", "²",
    "0001-01-01T00:00+23:00", "1790000000", "2026-09-23T25:00", "Ada Byron", "Guest user", "type",
    "mark", "*", "{}", "٣",
]  # fmt: skip
NUMBERS = [0, 1, -1, 2, 0.5, 1e-9, 100, 2000, 1e9, -1e9, 2**31, 2**63, 1e300]
_VALUES = [*AWKWARD, *NUMBERS, True, False, None, [], {}, [[]], {"a": None}]


def for_each_seed(check, share=1.0):
    """Call `check(rng)` many times, and report the first seed of each different failure."""
    failures = {}
    for seed in range(FIRST_SEED, FIRST_SEED + max(round(share * EXAMPLES), 1)):
        try:
            check(random.Random(seed))
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # a panic in Rust is no Exception
            place = traceback.extract_tb(error.__traceback__)[-1]
            text = "".join(traceback.format_exception(error))
            failures.setdefault((place.filename, place.lineno, str(error)[:20]), (seed, text))
    assert not failures, "\n".join(f"FUZZ_SEED={seed}\n{text}" for seed, text in failures.values())


def altered_document(rng, document, changes=2):
    """Mostly a value of the same type, since most others are refused at once."""
    holder, places = [copy.deepcopy(document)], []
    for node in (nodes := [holder[0]]):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            places.append((node, key, node[key]))
            nodes += [node[key]] if isinstance(node[key], dict | list) else []
    for node, key, old in rng.sample(places, rng.randint(1, changes)):
        alike = [value for _, _, value in places if type(value) is type(old)]
        alike += NUMBERS if type(old) in (int, float) else []
        if isinstance(node, dict) and rng.random() < 0.15:
            del node[key]
        else:
            node[key] = copy.deepcopy(rng.choice(alike if rng.random() < 0.65 else _VALUES))
    return holder[0]


def altered_table(rng, text):
    rows = list(csv.reader(io.StringIO(text)))
    for _ in range(rng.randint(1, 3)):
        row, column = rng.randrange(len(rows)), rng.randrange(len(rows[0]))
        other = rng.choice(rng.choice(rows))
        word = rng.choice([other, rows[-1][column], rng.choice(AWKWARD), rng.choice(NUMBERS)])
        change = rng.choice(["cell", "cell", "column", "heading", "row", "cut", "twice", "less"])
        changed = {"cell": [rows[row]], "column": rows[1:], "heading": rows[:1]}
        for each in changed.get(change, ()):
            each[column] = word
        if change == "row":
            rows[row][column:] = [word] * (len(rows[0]) - column)
        elif change == "cut":
            rows = rows[: row + 1]
        elif change == "twice":
            rows.append(list(rows[row]))
        elif change == "less" and len(rows[0]) > 1:
            rows = [each[:column] + each[column + 1 :] for each in rows]
    return as_csv(rows)


def altered_bytes(rng, content):
    """Within one member of a zip, whose checksums would otherwise catch it."""
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as old:
            members = {name: old.read(name) for name in old.namelist()}
        name, packed = rng.choice(list(members)), io.BytesIO()
        with zipfile.ZipFile(packed, "w") as new:
            for each, data in (members | {name: altered_bytes(rng, members[name])}).items():
                new.writestr(each, data)
        return packed.getvalue()
    altered = bytearray(content)
    used = [at for at in rng.choices(range(len(content)), k=50) if content[at] not in (0, 255)]
    for at in used[: rng.randint(1, 3)]:
        size = rng.choice([1, 1, 2, 4])
        altered[at : at + size] = rng.choice([bytes(size), b"\xff" * size, rng.randbytes(size)])
    return bytes(altered[: rng.randrange(len(content))] if rng.random() < 0.1 else altered)
