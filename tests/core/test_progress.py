"""What a long job says in a log file."""

from contextlib import contextmanager
from threading import Event

import pytest

from nadakata.core import progress


@pytest.fixture
def status_at(monkeypatch):
    """Sets the clock, and gives the status that would be shown then."""
    clock, asked = [0.0], []

    @contextmanager
    def reporting(status, *, show):
        asked.append(status)
        yield

    def status_at(seconds):
        clock[0] = seconds
        return asked[0](Event())

    monkeypatch.setattr(progress, "monotonic", lambda: clock[0])
    monkeypatch.setattr(progress, "reporting", reporting)
    return status_at


def test_slow_steps_tell_the_time_left(status_at):
    steps = progress.track(range(10), "Fitting", total=10, show=True)
    next(steps)
    assert status_at(1) == ("Fitting: 0 of 10", 0, False)
    assert status_at(300).is_long
    next(steps)
    assert status_at(360) == ("Fitting: 1 of 10, about 44 min left", 0.12, True)


@pytest.mark.parametrize(("total", "text"), [(None, "1 done, about 9 min"), (3, "1 of 3, about 3 min")])
def test_the_work_ends_at_its_deadline_or_before(status_at, total, text):
    steps = progress.track(range(3), "Tuning", total=total, show=True, deadline=620)
    next(steps)
    status_at(80)
    next(steps)
    assert status_at(80).text == f"Tuning: {text} left"
