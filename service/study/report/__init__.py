"""A study's report: one HTML file that opens offline, and CSV files."""

from service.study.report.files import page, write
from service.study.report.responses import StudyResponses, collect

__all__ = ["StudyResponses", "collect", "page", "write"]
