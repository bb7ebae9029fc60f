"""The keyword arguments that every workflow takes."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, replace
from numbers import Integral
from typing import Any

from nadakata.core.errors import UsageError, unknown_choice
from nadakata.core.options import Options
from nadakata.io.cache import cache_limit

DEFAULT_FOLDS = 5


def read_options(keywords: Mapping[str, Any]) -> Options:
    names = [field.name for field in fields(Options)]
    for keyword in keywords:
        if keyword not in names:
            raise unknown_choice("option", keyword, names)
    options = Options(**keywords)
    return options if not options.cache or cache_limit() else replace(options, cache=False)


def read_folds(folds: Any) -> int:
    return whole_number("--folds", DEFAULT_FOLDS if folds is None else folds, least=2)


def read_seed(seed: Any) -> int:
    return whole_number("--seed", seed, least=0)


def whole_number(option: str, value: Any, *, least: int) -> int:
    if not isinstance(value, Integral) or not least <= int(value) < 2**32:
        raise UsageError(f"{option} must be a whole number from {least} to {2**32 - 1}, not {value!r}.")
    return int(value)


def share(option: str, value: Any) -> float:
    """A number between 0 and 1, which may be written as 5%."""
    text = str(value).strip().replace(",", ".")
    with suppress(ValueError):
        if 0 < (number := float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)) < 1:
            return number
    raise UsageError(f"{option} must lie between 0 and 1, as 0.05 or 5% does, not {value!r}.")
