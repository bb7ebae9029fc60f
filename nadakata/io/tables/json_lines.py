"""JSON Lines: one object a row."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nadakata.core.errors import UsageError
from nadakata.core.limits import MOST_NESTING
from nadakata.core.nesting import nests_too_deep
from nadakata.io.tables.packed import pack
from nadakata.io.tables.records import Record
from nadakata.io.tables.tables import RecordSheet, Sheet, check_shape
from nadakata.io.text_files import BOM, read_lines

_ONE_A_LINE = 'each line must be one object, like {"file": "a.wav"}.'


def read_json_lines(path: Path) -> Sheet:
    names: dict[str, None] = {}

    def records() -> Iterator[Record]:
        for number, line in enumerate(read_lines(path), start=1):
            if (line := line.removeprefix(BOM)).strip():
                row = _parsed(line, f"{path}, line {number}")
                names.update(dict.fromkeys(row))
                check_shape(path, number, len(names))
                yield number, list(map(row.get, names))

    if not (rows := pack(records())):
        raise UsageError(f"{path} is empty.")
    return RecordSheet(list(names), str(path), f"{path}, line {rows[0][0]}", rows, range(len(names)), "line")


def _parsed(line: str, where: str) -> dict[str, Any]:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{where}: not valid JSON ({getattr(error, 'msg', error)}); {_ONE_A_LINE}") from None
    if not isinstance(row, dict):
        raise UsageError(f"{where}: {_ONE_A_LINE}")
    if line.count("[") + line.count("{") > MOST_NESTING and nests_too_deep(row):
        raise UsageError(f"{where}: its values are nested over {MOST_NESTING} levels deep.")
    return row
