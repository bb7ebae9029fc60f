"""Carrying the user's own columns into a table of results."""

from collections.abc import Collection

import pandas as pd


def named_apart(table: pd.DataFrame, taken: Collection[str]) -> pd.DataFrame:
    """`table`, with `input_` before each column name that is `taken`."""
    for name in [name for name in table.columns if name in taken]:
        free = name
        while free in table.columns or free in taken:
            free = f"input_{free}"
        table = table.rename(columns={name: free})
    return table
