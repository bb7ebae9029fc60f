"""The keyword arguments that every workflow takes."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from nadakata.core.errors import unknown_choice
from nadakata.core.options import Options


def read_options(keywords: Mapping[str, Any]) -> Options:
    names = [field.name for field in fields(Options)]
    for keyword in keywords:
        if keyword not in names:
            raise unknown_choice("option", keyword, names)
    return Options(**keywords)
