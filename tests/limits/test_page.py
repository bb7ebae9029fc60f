import re
from pathlib import Path

from nadakata.core import limits

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "faults.md"


def test_the_page_states_every_limit_and_no_other():
    rows = re.findall(r"^\|[^|]+\| *([\d,]+)[^|]*\| `(\w+)` \|$", PAGE.read_text(), re.MULTILINE)
    stated = {name: int(number.replace(",", "")) for number, name in rows}
    assert stated == {name: value for name, value in vars(limits).items() if name.isupper()}
