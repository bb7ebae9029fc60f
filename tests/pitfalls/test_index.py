import re
from pathlib import Path

HERE = Path(__file__).parent


def test_every_entry_names_tests_that_exist():
    entries = [line for line in (HERE / "README.md").read_text().splitlines() if line.startswith("| ")][1:]
    named = [re.findall(r"`([\w/]+\.py)::(\w+)`", entry) for entry in entries]
    assert named and all(named)
    missing = [
        f"{file}::{test}"
        for tests in named
        for file, test in tests
        if not ((path := HERE.parent / file).exists() and f"\ndef {test}(" in path.read_text())
    ]
    assert missing == []
