"""The folder that a command fills with its tables, figures and report."""

import json
import os
import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import tomli_w

from nadakata.core.errors import UsageError
from nadakata.io.atomic import atomic_folder, check_writable, files_in
from nadakata.io.provenance import RECORD, Entry, Output, OutputGuard, file_digest, read_record, record_text
from nadakata.io.tables.manifest import Inputs, check_not_inputs, input_paths

PAGE = "report.html"
_PLOT_FILE = re.compile(r'<figure data-file="(plots/[a-z0-9-]+\.svg)">')
# The files that together show which command filled a folder. One common name alone may be the user's own.
_MARKS = {
    "train": ("model.json", "weights.safetensors"),
    "compare": ("comparison.json", "results.csv"),
    "rank": ("summary.json", "features.csv", PAGE),
    "tune": ("best.toml", "trials.csv"),
}
_STUDY = "study.db"
_TITLE = "· nadakata</title>".encode()
_HEAD_BYTES = 4096
_SAVING_SECONDS = 60


def check_out(
    folder: str | Path, command: str, files: Iterable[str], inputs: Inputs | None, *, overwrite: bool
) -> None:
    """Raise UsageError, before any work, unless `command` may write `files` and its report into `folder`.

    Not even `overwrite` lets it replace one of the `inputs`.
    """
    check_writable(folder, folder=True)
    home = Path(folder).expanduser()
    if not overwrite:
        _check_no_other_result(home, command)
    names = _names(home, files)
    if inputs is not None:
        check_not_inputs((home / name for name in names), input_paths(inputs))
    _check_names(home, command, names, overwrite=overwrite)


@contextmanager
def result_folder(
    folder: str | Path, command: str, files: Iterable[str], *, overwrite: bool
) -> Iterator[Path]:
    """Yield a draft, whose files appear at one instant in place of `files` and the earlier report's.

    Other files in `folder` are left alone.
    """
    home, files = Path(folder).expanduser(), list(files)
    check_out(folder, command, files, None, overwrite=overwrite)
    earlier = _names(home, files)
    with atomic_folder(folder, replaces=earlier) as draft:
        yield draft
        written = sorted(file.as_posix() for file in files_in(draft) if file.name != RECORD)
        _check_names(home, command, set(written) - set(earlier), overwrite=overwrite)
        record, gone = read_record(home), {*earlier, *written}
        entries = [entry for name in record.keys() - gone for entry in record[name]]
        entries += [Entry(name, command, file_digest(draft / name)) for name in written]
        (draft / RECORD).write_text(record_text(entries), encoding="ascii")


def write_json(path: Path, content: object) -> None:
    """Write indented JSON. The name of a file that is not UTF-8 gets JSON's own escapes."""
    text = json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False)
    path.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")


def earlier_files(folder: str | Path) -> list[str]:
    """The report now in `folder` and its plots, for `atomic_folder` to replace. Other files are not ours."""
    try:
        page = Path(folder, PAGE).expanduser().read_text(encoding="utf-8", errors="replace")
    except OSError:
        return []
    return [PAGE, *_PLOT_FILE.findall(page)]


def _names(folder: Path, files: Iterable[str]) -> list[str]:
    """`files`, the report, and the plots of each report that will be replaced."""
    names = [*files, PAGE]
    for inner in [Path(name).parent for name in names if Path(name).name == PAGE]:
        names += [(inner / name).as_posix() for name in earlier_files(folder / inner)]
    return list(dict.fromkeys(names))


def _check_no_other_result(folder: Path, command: str) -> None:
    for owner, marks in (*_MARKS.items(), ("tune", (_STUDY,))):
        if owner != command and _holds(folder, marks):
            raise UsageError(
                f"Cannot write {folder}: it holds a result of `{owner}` ({marks[0]}), whose report and "
                "other files would be replaced. Name another folder, or pass --overwrite."
            )


def _check_names(folder: Path, command: str, names: Iterable[str], *, overwrite: bool) -> None:
    recorded = any(entries[-1].kind == command for entries in read_record(folder).values())
    reported = _names(folder, [f"model/{PAGE}"])

    def looks_own(file: Path) -> bool:
        if recorded or (file.suffix == ".svg" and file.relative_to(folder).as_posix() not in reported):
            return False
        return _is_unrecorded_result(folder, command, file)

    outputs = (Output(folder, name, command, looks_own=looks_own) for name in names)
    OutputGuard(overwrite=overwrite).check(outputs)


def _is_unrecorded_result(folder: Path, command: str, file: Path) -> bool:
    """Whether `file` belongs to a result that has no record, and shows no sign of an edit."""
    if command not in _MARKS or not _holds(folder, _MARKS[command]):  # Later commands always kept a record.
        return False
    if command == "tune" and folder / "model" in file.parents:
        return _was_tuned(folder / "model") and _is_unrecorded_result(folder / "model", "train", file)
    if command == "train" and "nadakata_version" not in _json(folder / "model.json"):
        return False
    if (page := folder / PAGE).is_file():
        with page.open("rb") as stream:
            if _TITLE not in stream.read(_HEAD_BYTES):
                return False
        if file.stat().st_mtime > page.stat().st_mtime + _SAVING_SECONDS:
            return False
    elif command == "compare" and "validations" not in _json(folder / "comparison.json"):
        return False
    return file.name != "best.toml" or _is_tuned_recipe(file)


def _is_tuned_recipe(file: Path) -> bool:
    """It has the layout that `tune` writes, and the settings of the tuned model, if there is one."""
    try:
        recipe = tomllib.loads(text := file.read_text(encoding="utf-8"))
    except ValueError:
        return False
    model = file.parent / "model"
    if _was_tuned(model) and not _agrees(recipe, _json(model / "model.json").get("recipe", recipe)):
        return False
    return tomli_w.dumps(recipe, multiline_strings=True) == text


def _was_tuned(model: Path) -> bool:
    return str(_json(model / "metrics.json").get("recipe")).endswith(", tuned")


def _agrees(part: object, whole: object) -> bool:
    """TOML leaves out the settings that have no value."""
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(_agrees(value, whole.get(key)) for key, value in part.items())
    if isinstance(part, list) and isinstance(whole, list):
        return len(part) == len(whole) and all(map(_agrees, part, whole))
    return part == whole


def _holds(folder: Path, names: Iterable[str]) -> bool:
    return all(os.path.isfile(folder / name) for name in names)  # noqa: PTH113


def _json(file: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, RecursionError):
        if isinstance(content := json.loads(file.read_bytes()), dict):
            return content
    return {}
