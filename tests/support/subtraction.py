"""An attempt to work out small numbers from what is shown. It shares no code with the rule.

One view of one week is a confusion matrix. Each figure shown is a linear equation in its cells,
and a sum of cells is given away when the equations determine it.
"""

from itertools import combinations

import numpy as np


def subsets(names):
    return (each for size in range(1, len(names) + 1) for each in combinations(names, size))


def small_remainder(total, parts):
    """The counts under ten among `parts`, and in what they leave of a total that is known."""
    shown = [count for count in parts if count is not None]
    left = total - sum(shown) if shown else 0
    return [count for count in (*shown, left) if 0 < count < 10]


def small_counts(classes, total, predicted, figures):
    """The sets of classes whose members or predictions are found to number under ten.

    `predicted` holds headcounts by class, and `figures` values by (scope, column).
    """
    eye, ones = np.eye(len(classes)), np.ones(len(classes))
    rows = {name: np.outer(eye[k], ones).ravel() for k, name in enumerate(classes)}
    columns = {name: np.outer(ones, eye[k]).ravel() for k, name in enumerate(classes)}
    rows["overall"] = rows["global"] = sum(columns.values())
    right = {name: rows[name] * columns[name] for name in classes} | {"overall": eye.ravel()}

    equations = [(rows["overall"], total), *((columns[k], n) for k, n in predicted.items())]
    for (scope, column), value in figures.items():
        if column == "n":
            equations.append((rows[scope], value))
        if column in ("margin", "accuracy_low", "accuracy_high"):
            assert (scope, "n") in figures, f"The width of its {column} gives {scope}'s size away"
        if (scope, column) == ("overall", "level"):
            column, value = "accuracy", (value - 1 / len(classes)) / (1 - 1 / len(classes))
        if column in ("accuracy", "precision"):
            whole = (rows if column == "accuracy" else columns)[scope]
            equations.append((right[scope] - value * whole, 0))
            if round(value, 9) == 1:
                equations.append((whole - right[scope], 0))
    equations = [(cells, value) for cells, value in equations if value is not None]
    for cells, value in list(equations):  # no cell is negative
        if value == 0 and cells.min() >= 0:
            equations += [(cell, 0) for cell in np.eye(len(cells))[cells > 0]]

    matrix, values = map(np.array, zip(*equations, strict=True))
    inverse = np.linalg.pinv(matrix, rcond=1e-9)
    found = {}
    for kind, margins in (("members", rows), ("predicted", columns)):
        for names in subsets(classes):
            cells = sum(margins[name] for name in names)
            determined = np.allclose(cells @ inverse @ matrix, cells, atol=1e-7)
            if determined and 1e-4 < (count := cells @ inverse @ values) < 10 - 1e-4:
                found[kind, names] = round(count, 3)
    return found


def exposed_by_sums(sizes, hidden, membership, given):
    """The hidden cells, and the small sums of two or three, that programs' totals determine.

    `sizes` and `hidden` are [course, class], `membership` is [program, course], and `given`
    [program, class] says which sums are shown. Every course's total is taken to be known.
    """
    cells = list(zip(*np.nonzero(hidden), strict=True))
    if not cells:
        return []
    courses, classes = np.array(cells).T
    equations = [courses == course for course in set(courses)]
    equations += [membership[p, courses] & (classes == k) for p, k in np.argwhere(given)]
    matrix = np.array(equations, float)
    unknown = np.eye(len(cells)) - np.linalg.pinv(matrix, rcond=1e-9) @ matrix
    found = []
    for size in (1, 2, 3):
        for chosen in map(list, combinations(range(len(cells)), size)):
            total = sizes[courses[chosen], classes[chosen]].sum()
            secret = size == 1 or 1e-4 < total < 10 - 1e-4
            if secret and np.abs(unknown[chosen].sum(axis=0)).max() < 1e-7:
                found.append([cells[each] for each in chosen])
    return found


def determined(equations, sums):
    """Which of some sums of cells the equations give. Both are rows of weights on the cells."""
    matrix = np.array(equations, float).reshape(-1, len(sums[0]))
    solved = np.array(sums, float) @ np.linalg.pinv(matrix, rcond=1e-9) @ matrix
    return np.abs(solved - sums).max(axis=1) < 1e-7
