import json
import re

import numpy as np
import plotly.graph_objects as go
import pytest

from service.presentation import charts, palette
from trustcast import limits


@pytest.mark.parametrize("m", range(2, limits.CLASSES + 1))
def test_each_class_has_its_own_colour_and_its_own_shape(m):
    looks = list(palette.looks([str(j) for j in range(m)]).values())
    assert len({look.colour for look in looks}) == len({look.glyph for look in looks}) == m
    assert [looks[0], looks[-1]] == list(palette.looks(["pass", "fail"]).values())


def test_a_band_breaks_where_it_is_undefined():
    band = charts.band([1, 2, 3, 4], [0.1, 0.2, np.nan, 0.4], [0.5, 0.6, 0.7, 0.8], "range")
    assert band["x"] == [1, 2, 2, 1, None, 4, 4, None]
    assert band["y"] == [0.5, 0.6, 0.2, 0.1, None, 0.8, 0.4, None]


def test_plotly_accepts_every_builder():
    traces = [
        charts.band([1, 2], [0, 0], [1, 1], "range"),
        charts.line([1, 2], [0.5, np.nan], "level"),
        charts.bars(["a"], [3], "learners", palette.GREY),
    ]
    assert len(go.Figure(charts.figure(traces, yaxis=charts.SHARES)).data) == 3


def test_users_text_stays_text_in_the_page_and_in_plotly():
    name = "</script><a href='x'>"
    page = charts.embed(charts.figure([charts.bars([name], [1], name)]), f'"{name}')
    assert page.count("<") == 4
    trace = json.loads(re.search(r'json">(.*)</script>', page)[1])["data"][0]
    assert trace["name"] == trace["x"][0] == "&lt;/script&gt;&lt;a href='x'&gt;"


def test_weeks_are_ticked_at_whole_numbers():
    def step(weeks):
        line = charts.line(np.arange(weeks) + 1, np.zeros(weeks), "level")
        return charts.figure([line])["layout"]["xaxis"]["dtick"]

    assert [step(weeks) for weeks in (1, 3, 12, 40, 500)] == [1, 1, 2, 5, 100]
