import pandas as pd

from tests.support.study import COLUMNS, table

WHOLE = (4,) * 20


def reasons(*screen_answers):
    rows = [(who, None, "success", 0.9, screen, 1, *rest) for who, screen, *rest in screen_answers]
    return table(pd.DataFrame(rows, columns=COLUMNS)).left_out.tolist()


def test_each_of_the_papers_rules_leaves_out_its_own_rows():
    assert reasons(
        ("a", "bars", 60, WHOLE),
        ("a", "force", 4, WHOLE),
        ("a", "range", 60, (None, None, *WHOLE[2:])),
        ("a", "peers", 60, (None, *WHOLE[1:])),
        ("a", "bars", 60, WHOLE),
        ("b", "bars", 60, WHOLE),
    ) == ["", "too fast", "incomplete", "", "duplicate", "only one explanation"]


def test_a_careful_answer_after_a_hasty_one_is_no_duplicate():
    screen_answers = [("a", "bars", 2, WHOLE), ("a", "bars", 60, WHOLE), ("a", "force", 60, WHOLE)]
    assert reasons(*screen_answers) == ["too fast", "", ""]


def test_neither_a_repeat_nor_usability_counts_as_a_second_explanation():
    screen_answers = [
        ("a", "bars", 60, WHOLE),
        ("a", "bars", 60, WHOLE),
        ("a", "usability", 8, WHOLE[:10]),
    ]
    assert reasons(*screen_answers) == ["only one explanation", "duplicate", "only one explanation"]
