"""Writing and opening the review page at a tenth of its limit and at it. Needs Chromium and playwright.

python benchmarks/review_scale.py [ROWS...]

The rows are texts, with a speaker for every ten and an id each, and the page groups them by speaker.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from corpora import describe_machine, timed
from playwright.sync_api import sync_playwright
from review_page import PAINTED
from sweep_inputs import texts
from sweep_runs import as_installed, in_shell, measure


def write_page(folder, rows):
    table = texts(folder, rows).assign(speaker=np.arange(rows) // 10, id=np.arange(rows))
    table.to_csv(sheet := folder / f"{rows}.csv", index=False)
    words = in_shell("score", sheet, report=(page := folder / f"{rows}.html"), by="speaker")
    return page, measure(words, as_installed(folder) | {"NADAKATA_CACHE": f"{folder}/cache-{rows}"})


def work_in(browser, file):
    """Seconds from each action until the screen shows it."""
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    actions = {
        "open": lambda: (page.goto(file.as_uri()), page.wait_for_selector("body[data-ready]")),
        "label": lambda: page.keyboard.press("1"),
        "search": lambda: page.fill("#search", "kamu"),
        "list the ids": lambda: page.select_option("#column", label="id"),
        "groups": lambda: page.click("#groups-tab"),
    }
    for name, action in actions.items():
        yield name, timed(lambda action=action: (action(), page.evaluate(PAINTED)))[1]
    page.close()


if __name__ == "__main__":
    print(describe_machine())
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for rows in map(int, sys.argv[1:] or (10_000, 100_000)):
            file, cost = write_page(Path(scratch), rows)
            times = ", ".join(f"{name} {seconds:.2f} s" for name, seconds in work_in(browser, file))
            print(
                f"{rows:,} rows: written in {cost.seconds:.1f} s and {cost.gigabytes:.2f} GB, "
                f"{file.stat().st_size / 1e6:.0f} MB; {times}"
            )
