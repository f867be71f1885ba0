"""Which Moodle account is which learner, where several have one name."""

from collections import defaultdict

import pandas as pd

from consumers.course_file.draft import CHECK, FILL_IN, CourseDraft
from consumers.exports import logs, scores
from consumers.exports.parsed import ActivityLog, GradebookExport
from trustcast.folding import folded


def note(draft: CourseDraft, books: list[GradebookExport], logged: list[ActivityLog]) -> None:
    if not books or not logged:
        return
    users = defaultdict(set)
    for name, user in (pair for log in logged for pair in logs.accounts(log).to_numpy()):
        users[folded(name)].add(user)
    book = max(books, key=lambda each: len(each.people))
    actions = pd.concat(log.actions for log in logged)
    people = book.people.reset_index(drop=True).dropna(subset="name")
    names = people.name.map(folded)
    shared = names.duplicated(keep=False) | names.isin([n for n in users if len(users[n]) > 1])
    guessed, open_names = dict[str, str](), []
    for name, rows in people[shared].groupby(names):
        accounts = sorted(users[str(name)], key=int)
        learners = _learners(rows, draft.values.get("learner_id"))
        if learners and _agree(book, rows.index.tolist(), accounts, actions):
            guessed |= dict(zip(accounts, learners, strict=True))
        elif accounts:
            open_names.append(f"{rows.name.iloc[0]} is {' or '.join(accounts)}")
    if guessed:
        draft.values["moodle_ids"] = guessed
        why = "Moodle lists namesakes by user id, and the log's markings agree with that order"
        draft.to_do["moodle_ids"] = CHECK, why
    if open_names:
        draft.to_do["moodle_ids"] = FILL_IN, "; ".join(open_names)


def _learners(rows: pd.DataFrame, known_by: str | None) -> list[str]:
    if not known_by:
        return []
    return (rows.email.str.lower() if known_by == "email" else rows[known_by]).tolist()


def _agree(
    book: GradebookExport, rows: list[int], accounts: list[str], actions: pd.DataFrame
) -> bool:
    """Whether, in this order, each account was marked on just the activities that its row has."""
    markings = actions[actions.action.isin(["graded", "attempted"])].dropna(subset="context")
    logged = set(map(folded, markings.context.unique()))
    marked = {
        name: ~scores.is_empty(item)
        for item in book.items
        if (name := folded(item.names[0])) in logged
    }
    by_row = [{name for name, has in marked.items() if has[row]} for row in rows]
    by_account = [
        marked.keys() & map(folded, markings.context[markings.other_user == user])
        for user in accounts
    ]
    return any(by_row) and by_row == by_account
