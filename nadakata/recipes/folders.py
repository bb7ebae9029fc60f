"""The folders that a recipe's file names: background sounds and models."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from nadakata.acoustic.transforms.settings import COLOURS
from nadakata.core.errors import log
from nadakata.io.tables.cells import exists
from nadakata.io.tables.paths import PathResolver
from nadakata.recipes.typed import PATH_KEYS


def with_folders_found(value: Any, folder: Path, key: str = "") -> Any:
    """A recipe's content, with the full path of each folder that is found from the recipe's `folder`."""
    if isinstance(value, dict):
        # In [search], a dotted key's values are under `choices`.
        return {
            name: with_folders_found(item, folder, key if name == "choices" else name.rpartition(".")[2])
            for name, item in value.items()
        }
    if isinstance(value, list):
        return [with_folders_found(item, folder, key) for item in value]
    if key == "background" and isinstance(value, str) and value.strip().lower() in COLOURS:
        return value if exists(Path(value)) else value.strip().lower()
    return _found(value, folder) if key in PATH_KEYS and isinstance(value, str) else value


def _found(name: str, folder: Path) -> str:
    """A name that is found as it stands, or nowhere, stays: it may be a Hugging Face model's."""
    beside = _folder_named(name, folder)
    if not exists(Path(name)):
        return str(beside or _folder_named(name, Path.cwd()) or name)
    if beside and not beside.samefile(name):
        log.warning(f"The recipe's '{name}' is read from the working folder, though {beside} exists too.")
    return name


def _folder_named(name: str, folder: Path) -> Path | None:
    with suppress(ValueError, OSError):
        if not name.startswith("~") and (path := PathResolver(folder).find(name)) and Path(path).is_dir():
            return Path(path).resolve()
    return None
