"""The report of `train`."""

from nadakata.report.training.page import finding, training_page

__all__ = ["finding", "training_page"]
