"""Where what has been measured of a checkpoint is kept. None of it comes from a user's speech."""

import os
from pathlib import Path

from huggingface_hub import constants
from platformdirs import user_cache_path


def notes_folder() -> Path | None:
    """Beside the models if it can be, and apart from the cache of results, which users move and clear."""
    places = Path(constants.HF_ASSETS_CACHE, "nadakata"), user_cache_path("nadakata-models", appauthor=False)
    return next(filter(_can_be_written, places), None)


def _can_be_written(folder: Path) -> bool:
    nearest = next(one for one in (folder, *folder.absolute().parents) if os.access(one, os.F_OK))
    return nearest.is_dir() and os.access(nearest, os.W_OK)
