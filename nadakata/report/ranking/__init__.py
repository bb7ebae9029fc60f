"""The report of `rank`."""

from nadakata.report.ranking.page import finding, ranking_page

__all__ = ["finding", "ranking_page"]
