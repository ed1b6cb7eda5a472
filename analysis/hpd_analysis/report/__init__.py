"""One self-contained HTML page about a dataset."""

from hpd_analysis.report.page import Contents, Entry, write_report

__all__ = ["Contents", "Entry", "write_report"]
