"""The user's own headers for a model's inputs, so that a like sheet is scored as it was learnt from.

They lie in the weights file, whose readers pass over what they do not know. model.json has no such room.
"""

from pydantic import TypeAdapter

from nadakata.core.options import Options
from nadakata.model.packing import pack, unpack

_KEY = "columns"


def with_columns(weights: bytes, options: Options) -> bytes:
    named = {"file": options.file_column, "text": options.text_column}
    columns = {role: str(header) for role, header in named.items() if header is not None}
    return pack(unpack(weights) | {_KEY: columns}) if columns else weights


def columns_in(weights: bytes) -> dict[str, str]:
    """The header of each role that was named in training. Raises ValueError."""
    return TypeAdapter(dict[str, str]).validate_python(unpack(weights).get(_KEY, {}))
