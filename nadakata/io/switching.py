"""Replacing several files of a folder at one instant.

The new files wait in the `new` folder of a stage. Each name in the target is first made a link that runs
through the stage's link `current`, which shows the old files. One rename then turns it to the new.
"""

import os
from collections.abc import Iterable
from pathlib import Path

NEW, _OLD, _CURRENT = "new", "old", "current"


def files_in(folder: Path) -> list[Path]:
    return [file.relative_to(folder) for file in folder.rglob("*") if file.is_file()]


def switch(stage: Path, names: Iterable[Path]) -> None:
    """Switch `names` in the stage's parent. A name without a new file goes. Call `settle` afterwards."""
    target, names = stage.parent, sorted(names)
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
    try:
        (stage / _CURRENT).symlink_to(_OLD, target_is_directory=True)
        for name in names:
            if (target / name).exists():
                (stage / _OLD / name).parent.mkdir(parents=True, exist_ok=True)
                (stage / _OLD / name).hardlink_to((target / name).resolve())
        stage.chmod(0o711)  # Other users may read the outputs, and will do so through the stage.
    except OSError:
        for name in names:
            _move(stage / NEW / name, target / name)
        return
    for name in names:
        _put_link(stage, target / name, _route(stage, name))
    _put_link(stage, stage / _CURRENT, Path(NEW))


def settle(stage: Path) -> None:
    """Put in place of each link the file that it shows, however far the switch got."""
    if not (stage / _CURRENT).is_symlink():
        return
    for name in {*files_in(stage / _OLD), *files_in(stage / NEW)}:
        link = stage.parent / name
        if link.is_symlink() and link.readlink() == _route(stage, name):
            _move(stage / _CURRENT / name, link)


def _move(source: Path, place: Path) -> None:
    if source.exists():
        source.replace(place)
    else:
        place.unlink()


def _route(stage: Path, name: Path) -> Path:
    return Path(os.path.relpath(stage / _CURRENT / name, (stage.parent / name).parent.resolve()))


def _put_link(stage: Path, place: Path, destination: Path) -> None:
    (stage / "link").symlink_to(destination)
    (stage / "link").replace(place)
