"""The report of `tune`."""

from nadakata.report.tuning.page import caveat, finding, tuning_page

__all__ = ["caveat", "finding", "tuning_page"]
