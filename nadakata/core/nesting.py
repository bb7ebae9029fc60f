"""How deeply parsed JSON or TOML is nested. Code that walks it later may then recurse."""

from typing import Any

from nadakata.core.limits import MOST_NESTING


def nests_too_deep(parsed: Any) -> bool:
    level = [parsed]
    for _ in range(MOST_NESTING):
        nested = (node for node in level if isinstance(node, dict | list))
        level = [child for node in nested for child in (node.values() if isinstance(node, dict) else node)]
    return bool(level)
