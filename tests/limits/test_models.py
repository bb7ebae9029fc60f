import json
import os
import struct

import numpy as np
import pytest
from safetensors.numpy import save

import nadakata
from nadakata.core import limits
from tests.limits.models import TEXTS, read, trained, write

LOAD_EACH = """
import json, sys, nadakata
for folder in sys.argv[1:]:
    try:
        print(json.dumps(repr(nadakata.load(folder))))
    except nadakata.UsageError as error:
        print(json.dumps(str(error)))
"""
WORDS, HEAD = "recipe/branches/words", "branches/words/head"


def put(tree, path, value):
    *parents, last = path.split("/")
    for step in parents:
        tree = tree[int(step) if isinstance(tree, list) else step]
    tree[last] = value(tree[last]) if callable(value) else value


def header_alone(entries):
    header = json.dumps(entries).encode()
    return struct.pack("<Q", len(header)) + header


def as_array(text):
    return np.frombuffer(text.encode(), np.uint8)


def test_models_that_ask_for_more_than_they_hold_are_refused_under_a_cap(capped, forest, tmp_path):
    network = trained(
        tmp_path / "network", '{ name = "cnn1d", channels = 2, embedding = 2, bilstm = 2, epochs = 1 }'
    )
    causes = {forest: "<nadakata.Model", network: "<nadakata.Model"}

    def case(cause, source=forest, *, settings=None, arrays=None, content=None):
        description, tree = read(source)
        for changed, changes in ((description, settings), (tree, arrays)):
            for path, value in (changes or {}).items():
                put(changed, path, value)
        folder = write(tmp_path / str(len(causes)), description, content or tree)
        causes[folder] = cause
        return folder

    os.truncate(case("size in MB") / "model.json", (limits.MOST_JSON_MEGABYTES + 1) * 10**6)
    os.truncate(case("size in MB") / "weights.safetensors", (limits.MOST_WEIGHTS_MEGABYTES + 1) * 10**6)
    (case("nested deeper") / "model.json").write_text("[" * 10**6)
    (case("nested deeper") / "model.json").write_text("[" * 40 + "]" * 40)
    (endless := case("not an ordinary file") / "weights.safetensors").unlink()
    os.mkfifo(endless)

    huge = {"dtype": "F64", "shape": [10**6, 10**6], "data_offsets": [0, 8 * 10**12]}
    case("no arrays that can be read", content=struct.pack("<Q", 2**60) + b"{}")
    case("no arrays that can be read", content=header_alone({"usual": huge}))
    case(
        "no arrays that can be read",
        content=header_alone({"a": {"dtype": "BF16", "shape": [0], "data_offsets": [0, 0]}}),
    )
    case("nesting", content=save({"a/" * 10**5: np.zeros(1)}))
    case("nested deeper", content=save({"a.json": as_array("[" * 10**6)}))
    case(
        "vocabularies in MB",
        content=save({"a.json": np.zeros(limits.MOST_VOCABULARY_MEGABYTES * 10**6 + 1, np.uint8)}),
    )
    case("larger than the file", arrays={"usual": np.zeros((10**12, 0))})

    case("leads back", arrays={f"{HEAD}/children": np.zeros_like})
    case("separate trees", arrays={f"{HEAD}/roots": np.zeros(10**6, np.int32)})
    case("separate trees", arrays={f"{HEAD}/children": lambda children: children + 10**6})
    case("its branch lacks", arrays={f"{HEAD}/feature": lambda own: np.where(own < 0, own, 10**9)})

    long_clip = {
        f"{WORDS}/features": [{"name": "spectrogram", "step": 0.001, "window": 0.5}],
        f"{WORDS}/prepare": {"seconds": 3600.0},
    }
    case("n-grams", settings={f"{WORDS}/features/0/sizes": [1, 10**9]})
    case("layers", settings={f"{WORDS}/features": [{"name": "voice", "layers": [1] * 10**5}]})
    case("no stretch is as short", settings={"cutting/seconds": 1e-9})
    case("filled to its length", network, settings=long_clip)
    for setting in ("stride", "pool"):
        case(setting, network, settings={f"{WORDS}/head/{setting}": 10**9})
    for setting, size in [
        ("bilstm", 30_000),
        ("embedding", 10**9),
        ("dense", [1] * 10**5),
        ("kernel", 10**9 + 1),
    ]:
        case("not those of the network", network, settings={f"{WORDS}/head/{setting}": size})
    case("not those of the network", network, arrays={f"{HEAD}/shape/vocabulary": 10**12})

    ended = capped(LOAD_EACH, *causes)
    assert ended.status == 0, ended.err
    for cause, line in zip(causes.values(), ended.out.splitlines(), strict=True):
        assert cause in line


def test_an_account_past_the_limit_is_left_out(forest, tmp_path, caplog):
    folder = write(tmp_path / "model", *read(forest))
    with (folder / "metrics.json").open("wb") as file:
        file.truncate((limits.MOST_JSON_MEGABYTES + 1) * 10**6)
    model = nadakata.load(folder)
    assert model.metrics is None and "metrics.json is past a limit" in caplog.text
    assert model.score(TEXTS).predicted.tolist() == TEXTS.label.tolist()


def test_a_recipe_whose_model_could_not_be_loaded_is_not_trained(tmp_path):
    with pytest.raises(nadakata.UsageError, match="stride"):
        trained(tmp_path / "model", f'{{ name = "lstm", stride = {limits.MOST_STRIDE + 1} }}')
