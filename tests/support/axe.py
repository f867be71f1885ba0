"""axe-core, run on the page that a browser shows."""

import os
from pathlib import Path

import pytest

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
_SCRIPT = _CACHE / "trustcast/axe/node_modules/axe-core/axe.min.js"
_RUN = """async () => (await axe.run({resultTypes: ["violations"], preload: false})).violations
    .filter(each => ["serious", "critical"].includes(each.impact))
    .map(each => `${each.id}: ${each.nodes[0].html.slice(0, 200)}`)"""


def source():
    if not _SCRIPT.is_file():
        pytest.skip("axe-core is not installed (tests/service/pages/axe/install)")
    return _SCRIPT.read_text()


def serious_faults(page):
    if not page.evaluate("'axe' in window"):
        page.evaluate(source())
    return page.evaluate(_RUN)
