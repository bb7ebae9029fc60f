"""How soon a review page of 5,000 rows can be worked in. Needs Chromium and playwright.

python benchmarks/review_page.py

The rows repeat the examples, so that scoring them takes little time; the page holds each row's own words and
contours all the same. The smaller page is about the largest that embeds its sound.
"""

import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import pandas as pd
from corpora import describe_machine
from playwright.sync_api import sync_playwright

import nadakata

EXAMPLES = Path(__file__).parents[1] / "examples"
OPTIONS = {"asr": "openai/whisper-tiny", "progress": False}
SIZES = (5000, 1000)  # An example lasts 3.5 s, so the second is just under an hour.
TURNS = 5
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def write_pages(folder):
    model = nadakata.train(EXAMPLES / "manifest.csv", **OPTIONS)
    calls = pd.read_csv(EXAMPLES / "manifest.csv").drop(columns="text")
    calls["file"] = [EXAMPLES / file for file in calls.file]
    model.score(calls, report=folder / "first.html", **OPTIONS)  # Fills the cache.
    for rows in SIZES:
        table = calls.sample(rows, replace=True, random_state=0).reset_index(drop=True)
        table["agent"] = [f"agent {number % 60}" for number in range(rows)]
        model.score(table, report=folder / f"{rows}.html", by="agent", **OPTIONS)
        yield rows, folder / f"{rows}.html"


def work_in(browser, file):
    """Seconds from each action until the screen shows it, in a browser that has never seen the page."""
    page, times = browser.new_page(viewport={"width": 1366, "height": 768}), {}
    actions = {
        "open": lambda: (page.goto(file.as_uri()), page.wait_for_selector("body[data-ready] #said .word")),
        "label": lambda: page.keyboard.press("1"),
        "search": lambda: page.fill("#search", "kamu"),
        "play": lambda: (page.click("#play"), page.wait_for_selector(".word.now")),
    }
    for name, action in actions.items():
        started = time.perf_counter()
        action()
        page.evaluate(PAINTED)
        times[name] = time.perf_counter() - started
    times["sounds"] = page.locator("script[id^=sound-]").count()
    page.close()
    return times


if __name__ == "__main__":
    print(describe_machine())
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["NADAKATA_CACHE"] = f"{scratch}/cache"
        pages = list(write_pages(Path(scratch)))
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=["--mute-audio"]
            )
            for rows, file in pages:
                turns = pd.DataFrame([work_in(browser, file) for _ in range(TURNS)])
                kind = "embedded" if turns.pop("sounds").all() else "linked"
                figures = (
                    f"{name} {statistics.median(own):.2f} s (at most {max(own):.2f})"
                    for name, own in turns.items()
                )
                size = file.stat().st_size / 1e6
                print(
                    f"Chromium {browser.version}, {rows:,} rows, {kind}, {size:.1f} MB: {', '.join(figures)}"
                )
