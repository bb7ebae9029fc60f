"""Renders a template of the shared report design into one offline page."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from nadakata.report.axis import Axis


def render(template: str, **context: Any) -> str:
    """Everything in `context` is escaped, so users' text stays text."""
    return _environment().get_template(template).render(context)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("nadakata.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["Axis"] = Axis
    environment.filters["thousands"] = "{:,}".format
    return environment
