"""The order in time of a column's cells: dates as people type them and as spreadsheets save them."""

import datetime as dt
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from dateutil import parser

from nadakata.core.errors import UsageError
from nadakata.io.tables.cells import Notation, looks_numeric, shown, stated

_DAY_AND_MONTH = re.compile(r"(?<![\d./:-])(\d{1,2})([./-])(\d{1,2})\2(?:\d{4}|\d{2})(?!\d)")
_DOTTED_CLOCK = re.compile(r"(?:(?<=\d\s)|(?<=\d,\s)|(?<=pukul\s))\d{1,2}(?:\.\d\d){1,2}(?![\d.])")
_EXCEL_EPOCH = dt.datetime(1899, 12, 30)
_EXCEL_DAYS = (20_000, 80_000)
_UNSTATED = dt.datetime(2000, 1, 1)
_ZONES = {"WIB": 7 * 3600, "WITA": 8 * 3600, "WIT": 9 * 3600, "UTC": 0, "GMT": 0, "Z": 0}
_LONGEST_DATE = 100
_FIX = "Write dates as 2024-01-31 or 2024-01-31 14:30."
_INDONESIAN = {
    "januari": "Jan", "februari": "Feb", "maret": "Mar", "mei": "May", "juni": "Jun", "juli": "Jul",
    "agustus": "Aug", "agu": "Aug", "agt": "Aug", "ags": "Aug", "oktober": "Oct", "okt": "Oct",
    "desember": "Dec", "des": "Dec", "senin": "Mon", "selasa": "Tue", "rabu": "Wed", "kamis": "Thu",
    "jumat": "Fri", "sabtu": "Sat", "minggu": "Sun", "pukul": "at",
}  # fmt: skip


def time_ranks(cells: Sequence[object], header: str) -> np.ndarray:
    """Each cell's rank in time, from 0. Equal times share a rank, and an empty cell has -1."""
    try:
        readings = [_ranks(cells, day_first) for day_first in _day_orders(cells)]
        if not np.array_equal(readings[0], readings[-1]):
            example = next(found[0] for found in _dates(cells) if int(found[1]) != int(found[3]))
            raise ValueError(
                f"'{example}' may have its day or its month first, and no other date tells which"
            )
    except ValueError as error:
        raise UsageError(f"In the column '{header}', {error}. {_FIX}") from None
    return readings[0]


def _dates(cells: Sequence[object]) -> list[re.Match[str]]:
    texts = dict.fromkeys(stated(cell) or "" for cell in cells if isinstance(cell, str))
    return [found for text in texts if (found := _DAY_AND_MONTH.search(text))]


def _day_orders(cells: Sequence[object]) -> list[bool]:
    """Whether the day stands before the month, or both answers if the column allows both."""
    dates = _dates(cells)
    day_first = [found[0] for found in dates if int(found[1]) > 12]
    month_first = [found[0] for found in dates if int(found[3]) > 12]
    if day_first and month_first:
        raise ValueError(f"'{day_first[0]}' has its day first, but '{month_first[0]}' its month")
    stored = [cell for cell in cells if isinstance(cell, dt.date) and stated(cell)]
    # A spreadsheet that expects the other order swaps the dates that it can, and leaves the rest as text.
    swapped = len(stored) > 1 and all(date.day <= 12 for date in stored)
    if swapped and dates and len(day_first + month_first) == len(dates):
        raise ValueError(
            f"the spreadsheet did not take '{dates[0][0]}' for a date, so it has probably swapped the day "
            "and the month of those that it did"
        )
    if day_first or month_first:
        return [bool(day_first)]
    return [True] if all(found[2] == "." for found in dates) else [True, False]


def _ranks(cells: Sequence[object], day_first: bool) -> np.ndarray:
    notation = Notation.of(cells)
    texts = [stated(cell) for cell in cells]
    moments = {text: _timestamp(text, day_first, notation) for text in dict.fromkeys(texts) if text}
    dates = [moment for moment in moments.values() if isinstance(moment, dt.datetime)]
    zone = next((date.tzinfo for date in dates if date.tzinfo), dt.UTC)
    seconds: dict[str | None, float] = {None: -np.inf}
    for text, moment in moments.items():
        if dates and isinstance(moment, float):
            if not _EXCEL_DAYS[0] < moment < _EXCEL_DAYS[1]:
                raise ValueError(f"'{text}' is a plain number among dates")
            moment = _EXCEL_EPOCH + dt.timedelta(seconds=round(moment * 86_400))
        seconds[text] = (
            moment if isinstance(moment, float) else moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
        )
    return np.unique([-np.inf, *map(seconds.__getitem__, texts)], return_inverse=True)[1][1:] - 1


def _timestamp(text: str, day_first: bool, notation: Notation) -> dt.datetime | float:
    if looks_numeric(text):
        with suppress(ValueError):
            return notation.number(text)
        return float(text.replace(",", "."))
    if len(text) > _LONGEST_DATE:  # dateutil takes quadratic time.
        raise ValueError(f"'{shown(text)}' is neither a date, a time nor a number")
    with suppress(ValueError):
        return dt.datetime.fromisoformat(text)
    clocked = _DOTTED_CLOCK.sub(lambda clock: clock[0].replace(".", ":"), text)
    english = re.sub("[A-Za-z]+", lambda word: _INDONESIAN.get(word[0].lower(), word[0]), clocked)
    first = day_first and bool(_DAY_AND_MONTH.search(english))
    try:
        return parser.parse(english, default=_UNSTATED, tzinfos=_ZONES, dayfirst=first)
    except (ValueError, ArithmeticError):
        raise ValueError(f"'{text}' is neither a date, a time nor a number") from None
