"""Language codes, as people type them."""

import re
from collections.abc import Sequence

from nadakata.core.errors import UsageError

# In a list of languages to choose among: also any other that is plainly spoken.
ANY_OTHER = "*"

_SPELLINGS = {
    "ar": "arabic ara",
    "de": "german deutsch deu ger",
    "en": "english inggris eng",
    "es": "spanish spa",
    "fr": "french fra fre",
    "hi": "hindi hin",
    "id": "indonesian indonesia indo bahasa ind in",
    "ja": "japanese jpn",
    "ms": "malay melayu msa",
    "nl": "dutch nld",
    "pt": "portuguese por",
    "su": "sundanese sunda sun",
    "zh": "chinese mandarin zho",
}
_CODES = {spelling: code for code, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_UNSTATED = {"", "auto", "none", "unknown", "und"}


def language_code(text: str) -> str | None:
    """The code in "ID", "en-US" or "Indonesian". None for "auto". Raises ValueError for anything else."""
    name = re.split(r"[-_(]", text.strip().lower().removesuffix(".").removeprefix("bahasa "))[0].strip()
    if name in _UNSTATED:
        return None
    code = _CODES.get(name, name)
    if not re.fullmatch("[a-z]{2,3}", code):
        raise ValueError("is not a language code such as id or en")
    return code


def parse_languages(language: str | Sequence[str] | None) -> tuple[str, ...]:
    """The codes in `--language`: none to detect freely, one to force, several to choose among."""
    codes = []
    for text in ",".join([language] if isinstance(language, str) else language or ()).split(","):
        try:
            codes.append(language_code(text))
        except ValueError as error:
            raise UsageError(f"--language '{text.strip()}' {error}.") from None
    return tuple(dict.fromkeys(code for code in codes if code))
