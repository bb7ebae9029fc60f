"""The names that users give the two sides of a call, in a cell, in turns or in a typed transcript."""

import re

from nadakata.core.transcript import Side

_NAMES: dict[str, Side] = {
    **dict.fromkeys(
        ["agent", "agen", "petugas", "cs", "operator", "collector", "kolektor", "penagih"], "agent"
    ),
    **dict.fromkeys(
        ["customer", "client", "debtor", "nasabah", "pelanggan", "debitur", "konsumen"], "customer"
    ),
}
_NAME = rf"({'|'.join(_NAMES)})(?:[ _-]?\d{{1,3}})?"
_LABEL = re.compile(rf"(?:\b{_NAME} ?:|\[{_NAME}\]:?)", re.IGNORECASE | re.ASCII)


def role_named(name: str | None) -> Side | None:
    """The side that a name such as "Agent", "agent_2" or "nasabah" stands for, if any."""
    found = re.fullmatch(_NAME, (name or "").strip().rstrip(".:").casefold())
    return _NAMES[found[1]] if found else None


def labelled_lines(text: str) -> list[tuple[Side, str]]:
    """The lines of a transcript of the form "Agent: … Customer: …". Empty unless it begins with a label."""
    head, *rest = _LABEL.split(text)
    if head.strip():
        return []
    return [
        (_NAMES[(plain or bracketed).casefold()], said.strip())
        for plain, bracketed, said in zip(rest[::3], rest[1::3], rest[2::3], strict=True)
    ]
