"""A categories file: its schema, and reading it as people type it."""

import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from nadakata.core.errors import UsageError, unknown_choice
from nadakata.core.letters import letters_of, well_formed
from nadakata.core.limits import MOST_CATEGORY_TEXTS, MOST_WORD_LIST_MEGABYTES
from nadakata.core.settings import Positive, Settings
from nadakata.io.text_files import read_text
from nadakata.recipes.files import parse_toml, plainly_spelt

FORMAT_VERSION = 1
BUILT_IN = {"collection": Path(__file__).with_name("collection.toml")}
_TEXT_KEYS = ("examples", "not_examples", "phrases")
_TOP_KEYS = ("format_version", "categories")
_LONGEST_NAME, _LONGEST_TEXT = 80, 1_000
_MOST_MISTAKES_LISTED = 5
_TOML_HINTS = {
    "Invalid value": 'Texts need quotes, as in phrases = ["good morning"].',
    "Unclosed array": "Part the texts with commas, and end the list with ].",
    "end of a table declaration": "Write a name without spaces, as in [categories.promise_to_pay].",
    "twice": "Each category needs a name of its own.",
}

# A file's path or a built-in one's name, or each category's keys by its name.
CategorySource = str | Path | Mapping[str, Mapping[str, Any]]


def _texts(given: Any) -> tuple[str, ...]:
    """One text or several, each once. Spaces, letter case and punctuation do not tell two apart."""
    texts: dict[str, str] = {}
    for text in given if isinstance(given, list | tuple) else [given]:
        if not isinstance(text, str):
            raise ValueError(f"must be a list of texts in quotes, and holds {reprlib.repr(text)}")
        if not letters_of(text):
            raise ValueError(f"holds a text without any word: {reprlib.repr(text)}")
        if len(text) > _LONGEST_TEXT:
            raise ValueError(f"holds a text of over {_LONGEST_TEXT:,} characters. Give a sentence or two")
        texts.setdefault(letters_of(text), " ".join(well_formed(text).split()))
    return tuple(texts.values())


Texts = Annotated[tuple[str, ...], BeforeValidator(_texts)]


class Category(Settings):
    """One thing to look for: speech that means what the `examples` do, or that holds one of the `phrases`.

    It counts only if the `role` says it, and begins `within_seconds` of the start or in the `last_seconds` of
    the speech. It is found from a score of `threshold`.
    """

    examples: Texts = ()
    not_examples: Texts = ()
    phrases: Texts = ()
    role: Literal["agent", "customer"] | None = None
    within_seconds: Positive | None = None
    last_seconds: Positive | None = None
    required: bool = False
    threshold: Annotated[float, Field(gt=0, le=1)] = 0.5
    description: str = ""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.examples or self.phrases):
            raise ValueError("it needs examples or phrases")
        if self.within_seconds and self.last_seconds:
            raise ValueError("give within_seconds or last_seconds, and not both")
        wanted = set(map(letters_of, self.examples + self.phrases))
        for text in self.not_examples:
            if letters_of(text) in wanted:
                raise ValueError(f"'{text}' is both looked for and among its not_examples")
        return self


def categories_file(source: CategorySource | None) -> Path | None:
    """The file that `source` names, if it names one."""
    if not isinstance(source, str | Path):
        return None
    path = Path(source).expanduser()
    return path if path.is_file() else BUILT_IN.get(str(source), path)


def read_categories(source: CategorySource) -> dict[str, Category]:
    """The categories by name, in the order given. Raises UsageError, which names the mistakes."""
    if isinstance(source, Mapping):
        is_whole_file = "format_version" in source or set(source) == {"categories"}
        return _checked(source if is_whole_file else {"categories": source}, "The categories")
    if (path := categories_file(source)) is None:
        raise UsageError(f"categories must be a TOML file or a dictionary, not {reprlib.repr(source)}.")
    if not path.exists():
        raise UsageError(f"The categories file {source} does not exist. Built in: {', '.join(BUILT_IN)}.")
    try:
        content = parse_toml(read_text(path, MOST_WORD_LIST_MEGABYTES))
    except ValueError as error:
        hint = "".join(f" {hint}" for sign, hint in _TOML_HINTS.items() if sign in str(error))
        raise UsageError(f"The categories file {source} is not valid TOML: {error}.{hint}") from error
    return _checked(content, f"The categories in {source}")


def _checked(content: Mapping[str, Any], subject: str) -> dict[str, Category]:
    categories: dict[str, Category] = {}
    mistakes: list[str] = []
    for given, keys in _tables(content, subject).items():
        name = " ".join(well_formed(str(given)).split())
        try:
            if not letters_of(name) or len(name) > _LONGEST_NAME or ";" in name:
                raise ValueError(f"a name needs a letter, no semicolon and up to {_LONGEST_NAME} characters")
            if name.casefold() in map(str.casefold, categories):
                raise ValueError("another category has that name")
            if not isinstance(keys, Mapping):
                raise ValueError("it must be a table with examples or phrases, under [categories.NAME]")
            categories[name] = Category.model_validate(_plain_keys(keys, _TEXT_KEYS))
        except ValidationError as error:
            mistakes += [f"In '{name}': {_explain(fault)}" for fault in error.errors()]
        except ValueError as error:
            mistakes.append(f"In {reprlib.repr(name)}: {error}.")
    if mistakes:
        more = len(mistakes) - _MOST_MISTAKES_LISTED
        listed = [*mistakes[:_MOST_MISTAKES_LISTED], *([f"There are {more} more."] if more > 0 else [])]
        raise UsageError(f"{subject} are wrong. {' '.join(listed)}")
    if sum(len(getattr(one, key)) for one in categories.values() for key in _TEXT_KEYS) > MOST_CATEGORY_TEXTS:
        raise UsageError(f"{subject} hold over {MOST_CATEGORY_TEXTS:,} texts. With so many, use train.")
    return categories


def _tables(content: Mapping[str, Any], subject: str) -> Mapping[str, Any]:
    """What stands under `categories`, once the rest is seen to be right."""
    form = "Begin each with a line such as [categories.greeting]."
    try:
        content = _plain_keys(content, ("categories",))
    except ValueError as error:
        raise UsageError(f"{subject} are wrong: {error}.") from error
    version = content.get("format_version", FORMAT_VERSION)
    if version != FORMAT_VERSION:
        advice = "Upgrade nadakata." if isinstance(version, int) and version > 1 else "Correct it."
        raise UsageError(
            f"{subject} have format_version {reprlib.repr(version)}, and this nadakata reads "
            f"{FORMAT_VERSION}. {advice}"
        )
    for key in content:
        if key not in _TOP_KEYS:
            raise UsageError(f"{subject} are wrong. {unknown_choice('key', key, _TOP_KEYS)} {form}")
    if not isinstance(tables := content.get("categories"), Mapping) or not tables:
        raise UsageError(f"{subject} are missing. {form}")
    return tables


def _plain_keys(table: Mapping[str, Any], as_typed: tuple[str, ...]) -> dict[str, Any]:
    """A table as `plainly_spelt` gives it, but with the values of some keys left `as_typed`."""
    plain: dict[str, Any] = {}
    for given, value in table.items():
        if (key := "_".join(str(given).lower().replace("-", " ").split())) in plain:
            raise ValueError(f"{key} is given twice")
        plain[key] = value if key in as_typed else plainly_spelt(value, key)
    return plain


def _explain(fault: Any) -> str:
    key, given = "".join(map(str, fault["loc"][:1])), fault["input"]
    if fault["type"] == "extra_forbidden":
        return str(unknown_choice("key", key, Category.model_fields))
    if fault["type"] == "value_error":
        return f"{key} {fault['ctx']['error']}.".lstrip()
    return f"{key} {fault['msg'].removeprefix('Input ')}, not {reprlib.repr(given)}."
