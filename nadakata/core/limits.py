"""Where input is refused. Each limit lies well above real use, and is listed in docs/reference/faults.md."""

from typing import Any

# Recordings
MOST_HOURS = 100
MOST_CHANNELS = 64
LOWEST_RATE_HZ = 2_000
HIGHEST_RATE_HZ = 768_000
MOST_SPEAKERS = 20
LONGEST_GAP_SECONDS = 3_600  # A greater leap in the timestamps is a clock that was set anew.

# Models
MOST_JSON_MEGABYTES = 64
MOST_WEIGHTS_MEGABYTES = 4_000
MOST_VOCABULARY_MEGABYTES = 128
MOST_NESTING = 32
LONGEST_NGRAM = 50
MOST_STRIDE = 1_000
MOST_LAYERS = 200
MOST_PADDED_VALUES = 50_000_000

# Sheets and text files
MOST_SHEET_MEGABYTES = 2_000
MOST_SHEET_ROWS = 5_000_000
MOST_SHEET_COLUMNS = 100_000  # A table of a large model's features has tens of thousands.
MOST_SHEET_CELLS = 200_000_000
MOST_WORKBOOK_MEGABYTES = 1_000
MOST_WORKBOOK_CELLS = 25_000_000  # Empty ones too take 32 bytes each while a worksheet is read.
MOST_LINE_CHARACTERS = 20_000_000
MOST_CELL_CHARACTERS = 2_000_000  # About 35 hours of speech.
MOST_TRANSCRIPT_MEGABYTES = 32
MOST_WORD_LIST_MEGABYTES = 4
MOST_CATEGORY_TEXTS = 5_000  # Fitting holds a number for each pair of them.
MOST_RECIPE_MEGABYTES = 16  # A tuned recipe holds a digest of each row that it was tuned on.

# Studies and the review page
MOST_VARIANTS = 1_000
MOST_SEARCHED_EXTRACTIONS = 256
# A browser holds no text of over 512 million characters, and a row's details take about 50 a word.
MOST_REVIEW_ROWS = 100_000
MOST_REVIEW_HOURS = 500
MOST_REVIEW_CHARACTERS = 25_000_000


def nests_too_deep(parsed: Any) -> bool:
    """Whether parsed JSON or TOML is nested beyond the limit. If not, code that walks it may recurse."""
    level = [parsed]
    for _ in range(MOST_NESTING):
        nested = (node for node in level if isinstance(node, dict | list))
        level = [child for node in nested for child in (node.values() if isinstance(node, dict) else node)]
    return bool(level)
