import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import nadakata
from nadakata import UsageError

NOISE = ["fraction", "whole", "names"]
HOSTILE = '=1+1<img src=x onerror="alert(1)">'
QUICK = {"trees": 12, "folds": 2, "shuffles": 19, "jobs": 1}


def planted(table, seed=0):
    random, rows = np.random.default_rng(seed), len(table)
    telling = pd.factorize(table.label, sort=True)[0] + random.normal(0, 0.4, rows)
    return table.assign(
        planted=telling,
        twin=[f"{-value + random.normal(0, 0.1):.2f}".replace(".", ",") for value in telling],
        fraction=random.random(rows),
        whole=random.integers(100, size=rows),
        names=[f"name {one}" for one in random.integers(25, size=rows)],
    )


@pytest.fixture(scope="module")
def sheet():
    rows = np.arange(160)
    labels = np.random.default_rng(1).choice(["clean", "toxic"], len(rows))
    return planted(
        pd.DataFrame({"text": [f"row {row}" for row in rows], "label": labels, "speaker": rows // 16})
    )


@pytest.fixture(scope="module")
def emodb(data, tmp_path_factory):
    table = pd.read_csv(data / "emodb" / "manifest.csv", dtype={"speaker": str})
    table = table.query("label in ('anger', 'sadness')").sort_values("duration")
    table = table.groupby(["speaker", "label"]).head(4)
    table = planted(table.assign(file=[str(data / "emodb" / file) for file in table.file]))
    table = table.assign(**{"id": range(len(table)), "same": 1, "nothing": None, HOSTILE: table.gender})
    out, columns = tmp_path_factory.mktemp("rank"), ["planted", "twin", *NOISE, HOSTILE]
    columns += ["id", "same", "nothing", "Label", "speaker"]
    return nadakata.rank(table, ["pisr", "psr", "isr"], columns, out=out, **QUICK | {"trees": 60}), out


def test_the_planted_pair_and_pitch_are_found_and_noise_is_not(emodb):
    features = emodb[0].features.set_index("feature")
    assert features.group["twin"] == "planted"
    assert not (features.claimed | features.group_claimed)[NOISE].any()
    assert features.importance[NOISE].max() < features.group_importance["twin"]
    assert features.direction[["planted", "twin", "pitch_mean_hz"]].tolist() == [
        "higher in sadness", "higher in anger", "higher in anger"
    ]  # fmt: skip
    assert features.gini.sum() == pytest.approx(1)
    assert (features.low <= features.importance).all()
    assert ((features.rank_low <= features["rank"]) & (features["rank"] <= features.rank_high)).all()
    assert emodb[0].sets.set_index("set").alone_low["pisr"] > 0.6


def test_the_files(emodb):
    ranking, out = emodb
    features = pd.read_csv(out / "features.csv")
    assert list(features)[:6] == ["feature", "set", "importance", "low", "high", "gini"]
    assert features.importance.is_monotonic_decreasing
    assert f"'{HOSTILE}" in features.feature.tolist()
    assert len(features) == 7 + 6
    assert set(pd.read_csv(out / "sets.csv").set) == {"pisr", "psr", "isr", "columns"}
    summary = json.loads((out / "summary.json").read_text())
    assert list(summary["left_out"]) == ["id", "same", "nothing", "label", "speaker"]
    assert summary["line"] == ranking.line > 0
    assert len(list((out / "plots").glob("*.svg"))) == 6
    assert "srcdoc" in ranking._repr_html_()


def test_the_page_in_chromium(emodb):
    with sync_playwright() as playwright:
        page, events = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(), []
        page.on("console", events.append)
        page.on("request", lambda request: request.url.startswith("file:") or events.append(request))
        page.goto((emodb[1] / "report.html").as_uri())
        assert page.inner_text("h1") == emodb[0].summary["finding"]
        assert HOSTILE in page.inner_text("#features table")
        assert "“id” looks like an id" in page.inner_text("header")
        assert page.locator("img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert not events


def test_twins_are_claimed_together_and_nothing_is_with_labels_shuffled(sheet):
    columns = ["planted", "twin", *NOISE]
    ranking = nadakata.rank(sheet, columns=columns, **QUICK)
    assert ranking.groups.query("claimed").members.tolist() == ["planted | twin"]
    assert ranking.groups.importance[0] > ranking.features.importance.max()
    shuffled = sheet.assign(label=np.random.default_rng(0).permutation(sheet.label))
    ranking = nadakata.rank(shuffled, columns=columns, **QUICK)
    assert not (ranking.features.claimed.any() or ranking.groups.claimed.any())
    assert "no feature matters" in ranking.report.html


def test_numbers_with_a_split_column_and_too_few_speakers(sheet):
    table = sheet.assign(
        label=sheet.fraction + 2 * (sheet.names == "name 3") + (sheet.whole > 50) / 100,
        split=np.where(sheet.speaker < 7, "train", "test"),
    )
    ranking = nadakata.rank(table, columns=NOISE, **QUICK)
    assert ranking.summary["tested"] == 48
    assert ranking.features[["low", "high", "rank_low", "top5_share"]].isna().all(axis=None)
    assert "at least 5 speakers" in ranking.report.html
    direction = ranking.features.set_index("feature").direction
    assert direction[["fraction", "names"]].tolist() == [
        "higher at high labels", "“name 3” is commoner at high labels"
    ]  # fmt: skip
    assert ranking.sets.metric[0] == "rmse"
    assert ranking.sets.lost[0] > 0


def test_the_command_ranks_words_without_torch_and_reports_a_failed_row(data, tmp_path):
    table = pd.read_csv(data / "text" / "id-scam-sms.csv").sample(240, random_state=0).assign(transcript="")
    table.loc[table.index[0], ["text", "transcript"]] = "", "missing.txt"
    table.to_csv(tmp_path / "sms.csv", index=False)
    code = (
        "import atexit, sys; atexit.register(lambda: print('torch:', 'torch' in sys.modules)); "
        "from nadakata.cli.main import main; main()"
    )
    options = [f"--{name}={value}" for name, value in QUICK.items()]
    run = subprocess.run(
        [sys.executable, "-c", code, "rank", "sms.csv", "--out", "out", "--language", "id", *options],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 1, run.stderr
    assert "1 row failed" in run.stderr
    assert "No speakers were named" in run.stdout
    assert "torch: False" in run.stdout
    sets = pd.read_csv(tmp_path / "out" / "sets.csv").set_index("set")
    assert set(sets.index) == {"bow-word-1", "bow-word-2", "bow-char-3"}
    assert sets.alone_low["bow-word-1"] > 0.5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sets": "prosdy"}, "Did you mean 'prosody'"),
        ({"sets": "paper"}, "'pisr' is measured in audio"),
        ({"columns": "planed"}, "Did you mean 'planted'"),
        ({"columns": ["label", "text"]}, "Nothing is left to rank.*label itself.*like an id"),
        ({"shuffles": 5}, "--shuffles must be a whole number from 19"),
        ({"trees": 0}, "--trees"),
    ],
)
def test_a_wrong_call_says_why(sheet, arguments, message):
    with pytest.raises(UsageError, match=message):
        nadakata.rank(sheet, **arguments)


def test_a_manifest_is_not_overwritten(sheet, tmp_path):
    sheet.to_csv(tmp_path / "features.csv", index=False)
    with pytest.raises(UsageError, match="would be overwritten"):
        nadakata.rank(tmp_path / "features.csv", columns="planted", out=tmp_path)
