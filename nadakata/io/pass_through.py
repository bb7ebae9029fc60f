"""Carrying the user's own columns into a table of results."""

import pandas as pd


def named_apart(table: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """`table`, with `input_` before each column name that `results` uses too."""
    for name in table.columns.intersection(results.columns):
        free = name
        while free in table.columns or free in results.columns:
            free = f"input_{free}"
        table = table.rename(columns={name: free})
    return table
