"""Parquet, whose columns have one type each, however mixed the user's cells are."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa

from nadakata.io.results.cells import Parts, as_text

# A group costs every column some bytes of the footer, which stays in memory until the end.
_GROUP_CELLS, _FEWEST_GROUP_ROWS, _MOST_GROUP_ROWS = 1 << 20, 1024, 8192


def write_parquet(parts: Parts, path: Path) -> None:
    import pyarrow.parquet as pq

    schema = _schema(parts)
    with path.open("wb") as stream, pq.ParquetWriter(stream, schema) as writer:
        for group in _groups(parts):
            columns = zip(group.items(), schema.types, strict=True)
            writer.write_table(pa.table([_as(kind, column) for (_, column), kind in columns], schema=schema))


def _schema(parts: Parts) -> pa.Schema:
    """A column of objects may show its type in any part."""
    names: list[str] = []
    types: dict[int, pa.DataType] = {}
    long_integers = set()  # A float would lose their last digits.
    for part in parts:
        names = names or [str(name) for name in part.columns]
        for place, kind in enumerate(part.dtypes):
            if place not in types or kind == "object":
                found = _array(part.iloc[:, place]).type
                types[place] = _common(types.get(place, found), found)
                if pa.types.is_integer(found) and part.iloc[:, place].dropna().abs().gt(2**53).any():
                    long_integers.add(place)
    for place in long_integers:
        types[place] = pa.string() if pa.types.is_floating(types[place]) else types[place]
    return pa.schema(zip(names, types.values(), strict=True))


def _common(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    try:
        schemas = [pa.schema({"": kind}) for kind in (one, other)]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return pa.string()


def _groups(parts: Parts) -> Iterator[pd.DataFrame]:
    group: list[pd.DataFrame] = []
    for part in parts:
        group.append(part)
        rows = sum(map(len, group))
        if rows >= _MOST_GROUP_ROWS or (rows >= _FEWEST_GROUP_ROWS and rows * part.shape[1] >= _GROUP_CELLS):
            yield pd.concat(group)
            group = []
    if group:
        yield pd.concat(group)


def _as(kind: pa.DataType, column: pd.Series) -> pa.Array:
    array = _array(column)
    if array.type == kind:
        return array
    return _texts(column) if kind == pa.string() else array.cast(kind, safe=False)


def _array(column: pd.Series) -> pa.Array:
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeError):
        return _texts(column)


def _texts(column: pd.Series) -> pa.Array:
    return pa.array([as_text(cell) for cell in column], pa.string())
