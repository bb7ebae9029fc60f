"""study.db: an Optuna study in SQLite, which one coordinator owns at a time."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import optuna
from filelock import FileLock, Timeout
from optuna.exceptions import StorageInternalError
from optuna.storages import RDBStorage
from optuna.study import StudyDirection
from optuna.trial import TrialState
from sqlalchemy.exc import SQLAlchemyError

from nadakata.core.errors import RunError, UsageError
from nadakata.io.atomic import atomic_file

FORMAT_VERSION = 1
STUDY_FILE, STUDY_NAME = "study.db", "nadakata"
# A dashboard that is reading may hold the file for a moment.
_BUSY_SECONDS = 60
_STORAGE_ERRORS = (SQLAlchemyError, sqlite3.Error, StorageInternalError)


class StudyFile:
    """The study at `path`, which is read at once if it exists."""

    def __init__(self, path: Path, *, maximize: bool) -> None:
        self._path, self._maximize = path, maximize
        self._storage: RDBStorage | None = None
        self.facts: dict[str, Any] = {}
        """What the study's trials were run with; empty while there are none."""
        if path.exists():
            self._read()

    def open(self, facts: Mapping[str, Any]) -> optuna.Study:
        """The study, begun anew with `facts` unless it has trials."""
        if not self.facts:
            self.close()
            self._create(facts)
            self._read()
        self.requeue()
        return self._study

    def requeue(self) -> None:
        """Put the trials that nobody runs any more back in the queue, with their numbers and values."""
        assert self._storage
        for trial in self._study.get_trials(deepcopy=False, states=[TrialState.RUNNING]):
            self._storage.set_trial_state_values(trial._trial_id, TrialState.WAITING)

    def close(self) -> None:
        """Close the connection to the file."""
        if self._storage:
            _release(self._storage)

    def _create(self, facts: Mapping[str, Any]) -> None:
        """Make the file atomically, since a kill amid the making of its tables leaves it unreadable."""
        with atomic_file(self._path) as draft:
            storage = _connect(draft)
            direction = StudyDirection.MAXIMIZE if self._maximize else StudyDirection.MINIMIZE
            study = optuna.create_study(storage=storage, study_name=STUDY_NAME, direction=direction)
            study.set_user_attr("format_version", FORMAT_VERSION)
            study.set_user_attr("facts", dict(facts))
            _release(storage)
            # SQLite would play an earlier file's journal into this one.
            Path(f"{self._path}-journal").unlink(missing_ok=True)

    def _read(self) -> None:
        try:
            self._storage = _connect(self._path, skip_table_creation=True)
            self._study = optuna.load_study(study_name=STUDY_NAME, storage=self._storage)
            version = self._study.user_attrs["format_version"]
        except (*_STORAGE_ERRORS, KeyError, RuntimeError, AssertionError) as error:
            raise UsageError(
                f"{self._path} is damaged, or is not a study that this nadakata can continue "
                f"({_cause(error)}). Move it away, or use another --out."
            ) from error
        if version > FORMAT_VERSION:
            raise UsageError(
                f"{self._path} has format version {version}, and this nadakata reads up to "
                f"{FORMAT_VERSION}. Upgrade nadakata."
            )
        begun = any(trial.state.is_finished() for trial in self._study.get_trials(deepcopy=False))
        self.facts = self._study.user_attrs["facts"] if begun else {}


@contextmanager
def own_study(folder: Path, *, maximize: bool) -> Iterator[StudyFile]:
    """Lock `folder` and give its study. The system lifts the lock when its process ends, in whatever way."""
    folder.mkdir(parents=True, exist_ok=True)
    lock, verbosity = FileLock(folder / ".study.lock"), optuna.logging.get_verbosity()
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise UsageError(
            f"Another tune is running in {folder}, and a study has one coordinator. Wait for it, stop it, or "
            "use another --out. To add machines to a search, use --cluster."
        ) from None
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    file = None
    try:
        yield (file := StudyFile(folder / STUDY_FILE, maximize=maximize))
    except _STORAGE_ERRORS as error:
        raise RunError(f"Cannot write {folder / STUDY_FILE}: {_cause(error)}.") from error
    finally:
        if file:
            file.close()
        optuna.logging.set_verbosity(verbosity)
        lock.release()


def _connect(path: Path, **options: Any) -> RDBStorage:
    """The storage in the file. It is not opened by a URL, which cannot hold every folder's name."""
    engine = {"creator": lambda: sqlite3.connect(path, timeout=_BUSY_SECONDS, check_same_thread=False)}
    return RDBStorage(f"sqlite:///{STUDY_FILE}", engine_kwargs=engine, **options)


def _release(storage: RDBStorage) -> None:
    storage.remove_session()
    storage.engine.dispose()


def _cause(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    return str(error).partition("\n")[0]
