"""Where the cache is, and how large it may grow."""

import os
import re
from pathlib import Path

from platformdirs import user_cache_path

from nadakata.core.errors import UsageError

# The voice features and transcripts of 100,000 clips take about 6.5 GB.
DEFAULT_LIMIT = 10**10
_OFF = {"0", "false", "no", "none", "off"}
_UNITS = "kmgt"
# "1,500 MB" is left out: it could be 1.5 or 1500.
_SIZE = re.compile(rf"(\d+(?:\.\d+|,\d\d?)?|\.\d+)\s*(?:([{_UNITS}])(i)?)?b?", re.IGNORECASE)
_LEAST_BARE_NUMBER = 10_000


def cache_folder() -> Path:
    given = _setting("NADAKATA_CACHE")
    if not given or given.lower() in _OFF:
        return user_cache_path("nadakata", appauthor=False)
    return Path(os.environ["NADAKATA_CACHE"]).expanduser()


def cache_limit() -> int:
    """In bytes of disk. 0 if the environment turns the cache off."""
    size = _setting("NADAKATA_CACHE_SIZE")
    if _OFF & {size.lower(), _setting("NADAKATA_CACHE").lower()}:
        return 0
    return parse_size(size, "NADAKATA_CACHE_SIZE") if size else DEFAULT_LIMIT


def parse_size(given: str | int, name: str) -> int:
    """Bytes. A small number without a unit is refused, since `5` would more likely mean gigabytes."""
    text = str(given).strip()
    if match := _SIZE.fullmatch(text):
        number, unit, binary = match.groups()
        power = _UNITS.index(unit.lower()) + 1 if unit else 0
        size = round(float(number.replace(",", ".")) * (1024 if binary else 1000) ** power)
        if text[-1].isalpha() or not 0 < size < _LEAST_BARE_NUMBER:
            return size
    raise UsageError(f"{name} must be a size with its unit, such as 500MB or 2GB, not '{given}'.")


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip()
