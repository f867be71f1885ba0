"""The trust figures on a page or in a report, read from their markup."""

import html
import re

_MARKED = re.compile(
    r'data-figure="(\w+)" data-view="(\w+)" data-week="(\d+)" data-scope="([^"]*)"'
    r'(?: data-doubt="(\w+)")?>([^<]*)<'
)


def marked_figures(page):
    """Each figure's (view, week, scope, column), with its (text, doubt)."""
    return [
        ((view, int(week), html.unescape(scope), column), (html.unescape(text), doubt or None))
        for column, view, week, scope, doubt, text in _MARKED.findall(page)
    ]
