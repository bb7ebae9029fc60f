"""The report of `compare`."""

from nadakata.report.comparison.page import comparison_page, finding, measures_in, sources_finding

__all__ = ["comparison_page", "finding", "measures_in", "sources_finding"]
