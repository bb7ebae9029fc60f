"""The user's columns on the review page, and in the manifest that it exports."""

from typing import Any

from nadakata.io.results.cells import as_text
from nadakata.io.tables.columns import CONTENT_ROLES, ROLES, header_key
from nadakata.io.tables.manifest import Manifest

# The page writes these from what the cells were read to mean, so that no option is needed to train on them.
_REWRITTEN = ("file", "start", "end", "channel", "label", "speaker", "language", "split", "text")
MANIFEST_HEADERS = (*_REWRITTEN, "review", "review_note")


class Columns:
    """`headers` are those that the page shows. `kept` are the exported ones: a new header, and a place."""

    def __init__(self, manifest: Manifest, by: Any = None) -> None:
        content = {manifest.column(role) for role in CONTENT_ROLES}
        self.by, texts = by, content - {manifest.column("file")}
        self.headers = [header for header in manifest.table.columns if header not in texts or header == by]
        self.names = [as_text(header) or "" for header in self.headers]
        # A folder's name would make a search for that word find every row.
        self.searched = [place for place, header in enumerate(self.headers) if header not in content]
        self._taken = {*ROLES, *MANIFEST_HEADERS}
        rewritten = {manifest.column(role) for role in _REWRITTEN if role != "label"}
        self.kept = [
            ("time" if header == manifest.column("time") else self._free(self.names[place]), place)
            for place, header in enumerate(self.headers)
            if header not in content and not (header in rewritten and header_key(header) in _REWRITTEN)
        ]
        self.spare_split = self._free("split")

    def _free(self, name: str) -> str:
        """Headers that differ only in letter case would be one column to `train`."""
        while header_key(name) in self._taken:
            name = f"input_{name}"
        self._taken.add(header_key(name))
        return name
