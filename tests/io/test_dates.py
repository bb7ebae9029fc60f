import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nadakata.core.errors import UsageError
from nadakata.io.tables.dates import time_ranks

FORMS = [
    "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M+07:00", "%Y/%m/%d %H:%M", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p",
    "%d.%m.%Y %H:%M", "%d/%m/%Y %H.%M", "%d-%m-%y %H:%M", "%d-%b-%y %H:%M", "%A, %B %d, %Y %H:%M",
    "%Y%m%d%H%M",
]  # fmt: skip


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 2_000_000), max_size=6), st.sampled_from(FORMS))
def test_every_way_of_writing_dates_gives_their_order(minutes, form):
    minutes = [*minutes, 0]
    dates = [dt.datetime(2021, 1, 31) + dt.timedelta(minutes=count) for count in minutes]
    ranks = time_ranks([date.strftime(form) for date in dates], "time")
    assert ranks.tolist() == np.unique(minutes, return_inverse=True)[1].tolist()


@pytest.mark.parametrize(
    "cells",
    [
        ["31 Desember 2023", "Senin, 6 Mei 2024 pukul 09.05 WIB", "17 Agu 2024"],
        ["2024-01-01 10:00 WIT", "2024-01-01 09:00 WIB", "2024-01-01T03:00Z"],
        [dt.date(2024, 1, 20), pd.Timestamp("2024-01-20 08:00"), "21/01/2024"],
        ["2024-01-01", 45293, "45293,5"],
        [9, "10", 10.5],
        ["9:05", dt.time(10, 0), "1:00 PM"],
        ["Dec 2023", "Jan 2024", "2024-02"],
        ["01.02.2024", "02.02.2024", "01.03.2024"],
        ["01/01/2024", "02/01/2024", "03/01/2024"],
    ],
)
def test_cells_as_people_type_and_spreadsheets_save_them(cells):
    assert time_ranks([cells[2], None, cells[0], "n/a", cells[1], pd.NaT], "time").tolist() == [
        2,
        -1,
        0,
        -1,
        1,
        -1,
    ]


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["01/02/2024", "02/01/2024"], "'01/02/2024' may have its day or its month first"),
        (["13/02/2024", "02/13/2024"], "has its day first, but"),
        ([dt.date(2024, 1, 3), dt.date(2024, 2, 3), "13/03/2024"], "probably swapped"),
        (["2024-01-01", "yesterday"], "'yesterday' is neither"),
        (["2024-02-30"], "is neither"),
        (["2024-01-01", 3], "plain number among dates"),
    ],
)
def test_what_cannot_be_ordered_is_named(cells, words):
    with pytest.raises(UsageError, match=words):
        time_ranks(cells, "time")
