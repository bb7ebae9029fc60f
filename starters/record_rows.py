"""Keep hashes of the starters' training lines, by which `evaluate` names the rows that a starter learnt from.

python starters/record_rows.py

`build.py` does this too. It takes a few seconds, and trains nothing.
"""

from nadakata.core.clip import ClipFeatures
from nadakata.core.row import Row
from nadakata.evaluation.similar_texts import is_short, wording
from nadakata.recipes.tuned_on import TunedOn
from nadakata.starters.starter import KINDS
from nadakata.starters.trained import rows_file


def record_rows(starter, sheet):
    """Only whole lines count, and no short ones, which users' own calls hold too."""
    texts = sheet.text[~sheet.source.isin(["joined", "window", "listed"])]
    rows = [Row(text=text) for text in texts.unique() if not is_short(wording(text))]
    record = TunedOn.of(rows, [ClipFeatures()] * len(rows), near_copies=False)
    rows_file(starter).write_text(record.model_dump_json() + "\n", encoding="ascii")


if __name__ == "__main__":
    from public import full_sheet

    for name in KINDS:
        record_rows(name, full_sheet(name))
