"""Long, wrong and damaged inputs, and the layers whose masks are easy to get wrong."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from pydantic import ValidationError
from safetensors.torch import save_file

from nadakata.core.errors import UsageError
from nadakata.core.machine import Machine
from nadakata.heads.inputs import Sequences
from nadakata.heads.networks.batches import BatchLoader, PaddedBatch
from nadakata.heads.networks.catalogue import network_part
from nadakata.heads.networks.convolutions import MaskedNorm, ResNeXtLayers
from nadakata.heads.networks.estimators import NetworkClassifier
from nadakata.heads.networks.layers import Recurrent, mask_frames
from tests.heads.networks.samples import RESNEXT, WIDTH, rows_of

HEAD = {"name": "cnn1d", "channels": 4, "embedding": 4, "epochs": 1, "max_steps": 20}
LABELS = np.arange(16) % 2


def assert_close(ours, theirs):
    np.testing.assert_allclose(ours.detach(), theirs.detach(), atol=1e-4, rtol=1e-4)


@pytest.fixture(scope="module")
def model():
    return NetworkClassifier(HEAD).fit(rows_of("both", range(0, 80, 5)), LABELS)


def test_a_long_row_is_the_mean_of_its_windows(model):
    X = rows_of("both", [54])
    cut = replace(X, **{key: np.split(getattr(X, key)[0], 3) for key in ("frames", "tokens", "weights")})
    scorer, along = model.scorer_, np.array([[-1.0, 1.0]])
    np.testing.assert_allclose(scorer.scores(X)[0], scorer.scores(cut).mean(axis=0), atol=1e-6)
    mean = scorer.attributions(cut, along.repeat(3, axis=0)).mean(axis=0)
    np.testing.assert_allclose(scorer.attributions(X, along).toarray(), mean, atol=1e-6)


def test_an_hour_of_frames_never_makes_a_large_batch():
    X = Sequences(frames=[np.zeros((steps, 1), np.float32) for steps in [360_000] * 3 + [50] * 30])
    batches, rows = BatchLoader(X, torch.device("cpu"), max_steps=2000, step_cells=4096), np.arange(33)
    whole = list(batches.whole(rows))
    assert sum(int(batch.lengths.sum()) for batch in whole) == 3 * 360_000 + 30 * 50
    plan = batches.shuffled(rows, 32, np.random.default_rng(0))
    assert sorted(np.concatenate([windows[0] for windows in plan])) == list(rows)
    assert max(batch.frames.numel() for batch in [*whole, *(batches.take(*own) for own in plan)]) <= 8192


def test_batch_norm_learns_nothing_from_padding():
    maps, lengths = torch.randn(2, 3, 6, 2), torch.tensor([6, 2])
    real = torch.cat([maps[:1], maps[1:, :, :2]], dim=2)
    masked, oracle = MaskedNorm(3), torch.nn.BatchNorm2d(3, momentum=1.0)
    result = masked(maps, lengths)
    assert_close(torch.cat([result[:1], result[1:, :, :2]], dim=2), oracle(real))
    assert_close(masked.running_var, oracle.running_var)
    assert not result[1, :, 2:].any()


def test_both_directions_match_torchs_bidirectional_lstm():
    ours, oracle = Recurrent(3, 4, bidirectional=True), torch.nn.LSTM(3, 4, bidirectional=True)
    forwards, backwards = (own.state_dict() for own in ours.directions)
    oracle.load_state_dict(forwards | {f"{name}_reverse": own for name, own in backwards.items()})
    x = torch.randn(2, 7, 3)
    assert_close(ours(x, torch.tensor([7, 4]))[0][1, :4], oracle(x[1, :4])[0])


def test_masks_hide_a_bounded_share_and_only_in_training():
    batch = PaddedBatch(np.arange(200), torch.full((200,), 40), torch.ones(200, 60, 20))
    masks = {"in_time": 1, "in_frequency": 1, "share": 0.25}
    assert mask_frames(batch, **masks).frames.all()
    frames = mask_frames(replace(batch, noise=torch.Generator().manual_seed(0)), **masks).frames
    steps, bands = (~frames.any(dim=2)).sum(dim=1), (~frames.any(dim=1)).sum(dim=1)
    assert (steps.min(), steps.max(), bands.min(), bands.max()) == (0, 10, 0, 5)
    assert frames[:, 40:].any(dim=2).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"vocabulary": 5}, "vocabulary"),
        ({"weights": [np.ones(2)] * 16}, "same number of steps"),
        ({"frames": [np.full((6, WIDTH), np.nan)] * 16}, "NaN"),
        ({"frames": [np.ones((6, 2 + row % 2)) for row in range(16)]}, "one width"),
        ({"side": np.ones((3, 1))}, "a row for each"),
        ({"offset": np.ones((16, 5))}, "5 columns"),
    ],
)
def test_wrong_sequences_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        NetworkClassifier(HEAD).fit(replace(rows_of("both", [6] * 16), **change), LABELS)


def test_wrong_heads_and_pairings_are_named(model):
    with pytest.raises(UsageError, match="Did you mean 'lstm'"):
        network_part("ltsm")
    with pytest.raises(ValidationError, match="odd"):
        network_part({"name": "cnn1d", "kernel": 4})
    with pytest.raises(ValueError, match="reads frames, not vector"):
        NetworkClassifier("cnn2d").fit(rows_of("vector", LABELS), LABELS)
    with pytest.raises(UsageError, match="cannot hold 5 layers"):
        NetworkClassifier({"name": "pooled", "layers": 5}).fit(rows_of("frames", [3] * 16), LABELS)
    with pytest.raises(ValueError, match="was trained on"):
        model.predict(rows_of("frames", [4]))


@pytest.mark.parametrize(
    "damage",
    [
        lambda state: state.pop("weights"),
        lambda state: state["weights"].popitem(),
        lambda state: state["weights"].update({"learner.output.bias": np.zeros(7)}),
        lambda state: state["weights"].update({"learner.output.bias": "text"}),
        lambda state: state["shape"].update(vocabulary=10**13),
        lambda state: state["shape"].update(width="12"),
        lambda state: state["shape"].update(depth=1),
    ],
)
def test_a_damaged_state_is_refused(model, damage):
    state = model.scorer_.state()
    damage(state)
    with pytest.raises((KeyError, ValueError)):
        network_part(HEAD).restore(state, Machine())


@pytest.mark.parametrize("freeze", [True, False])
def test_pretrained_weights_are_taken_and_then_no_longer_needed(tmp_path, freeze):
    given = {name: own.contiguous() for name, own in ResNeXtLayers(WIDTH, (1, 1), 2, 4).state_dict().items()}
    given["conv1.weight"] = torch.randn(64, 3, 7, 7)
    save_file(given, tmp_path / "model.safetensors")
    head = RESNEXT | {"pretrained": str(tmp_path), "freeze": freeze, "epochs": 1, "max_steps": 24}
    X = rows_of("frames", range(0, 48, 3))
    with pytest.raises(UsageError, match="another shape"):
        NetworkClassifier(head | {"cardinality": 4}).fit(X, LABELS)
    scorer = NetworkClassifier(head).fit(X, LABELS).scorer_
    first = next(own for name, own in scorer.state()["weights"].items() if name.endswith("conv1.weight"))
    change = np.abs(first - given["conv1.weight"].sum(dim=1, keepdim=True).numpy()).max()
    assert change == 0 if freeze else 0 < change < 0.02
    (tmp_path / "model.safetensors").unlink()
    restored = network_part(head).restore(scorer.state(), Machine())
    np.testing.assert_array_equal(restored.scores(X), scorer.scores(X))


def test_the_residual_layers_match_those_of_transformers():
    from transformers import ResNetConfig, ResNetModel

    ours = ResNeXtLayers(20, (2, 1), cardinality=1, group_width=64).eval()
    oracle = ResNetModel(ResNetConfig(num_channels=1, hidden_sizes=[256, 512], depths=[2, 1])).eval()
    theirs = [(name, own) for name, own in oracle.state_dict().items() if own.ndim]
    # A block's shortcut is its first part there and its last here.
    theirs.sort(key=lambda item: "shortcut" in item[0])
    mine = sorted(ours.state_dict().items(), key=lambda item: "downsample" in item[0])
    for (_, own), (_, given) in zip(mine, theirs, strict=True):
        own.copy_(given.uniform_(0.5, 1) if given.ndim == 1 else given)
    x = torch.randn(1, 37, 20)
    steps, lengths = ours(torch.nn.functional.pad(x, (0, 0, 0, 11)), torch.tensor([37]))
    expected = oracle(x[:, None]).last_hidden_state.permute(0, 2, 3, 1).flatten(2)
    assert_close(steps[:, : lengths[0]], expected)
