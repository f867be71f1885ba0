"""The manual names only files and pages that exist."""

import re

import pytest

from tests.support.programs import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
_SOURCE_PATH = r"`((?:trustcast|consumers|jobs|service|tests|benchmarks)/[\w./-]*)`"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_path_and_link_leads_somewhere(page):
    text = page.read_text()
    assert [path for path in re.findall(_SOURCE_PATH, text) if not (ROOT / path).exists()] == []
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page_and_every_picture_is_shown():
    index = (ROOT / "README.md").read_text().partition("## Manual")[2]
    assert set(re.findall(r"\(docs/(.*?)\)", index)) == {page.name for page in PAGES[2:]}
    shown = {name for page in PAGES for name in re.findall(r"images/([\w.]+)", page.read_text())}
    assert shown == {picture.name for picture in (ROOT / "docs/images").iterdir()}
