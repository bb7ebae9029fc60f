"""The folder that a command fills with its tables, figures and report."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from nadakata.io.atomic import atomic_folder, check_result_folder
from nadakata.io.sheets.manifest import Inputs, check_not_inputs, input_paths
from nadakata.report.page import earlier_files


def check_out(folder: str | Path, command: str, files: Iterable[str], inputs: Inputs) -> None:
    """Raise UsageError, before any work, if `files` cannot go into `folder` or would replace an input."""
    check_result_folder(folder, command)
    check_not_inputs((Path(folder, file) for file in files), input_paths(inputs))


@contextmanager
def result_folder(folder: str | Path, command: str, replaces: Iterable[str] = ()) -> Iterator[Path]:
    """Yield a draft, whose files appear at one instant in place of `replaces` and the earlier report's.

    Other files in `folder` are left alone.
    """
    check_result_folder(folder, command)
    with atomic_folder(folder, replaces=[*replaces, *earlier_files(folder)]) as draft:
        yield draft


def write_json(path: Path, content: object) -> None:
    """The name of a file that is not UTF-8 gets JSON's own escapes."""
    text = json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False)
    path.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")
