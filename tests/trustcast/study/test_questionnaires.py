import shutil
from collections import Counter
from random import Random

import pandas as pd
import pytest

from tests.support.study import BLOCKS, WORDING
from trustcast.errors import InputError
from trustcast.study import order, questionnaires


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(questionnaires.OUR_WORDING, tmp_path / "copy")


def test_our_wording_has_the_shape_of_the_published_scales_and_is_not_called_validated():
    assert WORDING.shape == [
        (7, [True] * 5 + [False] * 7),
        (5, [False] * 8),
        (5, [False, True] * 5),
    ]
    assert not any(part.validated for part in WORDING.parts.values())


def test_full_trust_disagrees_with_the_first_five_statements():
    answers = pd.DataFrame([[1] * 5 + [7] * 7, [7] * 5 + [1] * 6 + [None]], dtype=float)
    assert WORDING.trust.score(answers).tolist() == [7, 1]


def test_a_translation_saved_on_windows_is_read(folder):
    text = (folder / "trust.toml").read_text().replace("All in all, I believe it.", "J’y crois.")
    (folder / "trust.toml").write_text(text, "utf-8-sig", newline="\r\n")
    assert questionnaires.load(folder).trust.items[10].text == "J’y crois."


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'title = "x', "Unterminated string"),
        (b'title = "x"\nanswers = ["a", "b"]', "missing required field `items`"),
        (b'title = "x"\nanswers = ["a", "b"]\nitems = [{text = "t", reverse = true}]', "`reverse`"),
        (b'title = "x"\nanswers = ["a"]\nitems = [{text = "t"}]', "`answers`"),
        ('title = "Ł\x81"'.encode("latin2"), "save this file as UTF-8"),
    ],
)
def test_a_faulty_file_is_named_with_its_fault(folder, content, cause):
    (folder / "usability.toml").write_bytes(content)
    with pytest.raises(InputError, match=f"usability.toml: .*{cause}"):
        questionnaires.load(folder)


def test_a_missing_file_is_named(folder):
    (folder / "trust.toml").unlink()
    with pytest.raises(InputError, match=r"trust\.toml: No such file"):
        questionnaires.load(folder)


def test_every_order_within_the_two_blocks_is_as_likely_and_no_other_occurs():
    chance = Random(0)
    orders = Counter(tuple(order.screens(BLOCKS, chance)) for _ in range(2000))
    assert all(set(each[:2]) == {"force", "bars"} and each[4] == "usability" for each in orders)
    assert len(orders) == 4 and min(orders.values()) > 440
