"""Merging frames: what is joined, and what must stay as it was."""

import numpy as np
import pandas as pd
import pytest
import torch

from nadakata.acoustic.pooling import pool_layers
from nadakata.asr.recognizer import AsrRequest
from nadakata.asr.whisper.merging import Frames, merge
from nadakata.asr.whisper.probing import merge_limits, trusted_tail
from nadakata.core.machine import cpu_has_avx2
from tests.asr.test_engine import decode, engine_for


def test_only_neighbours_that_are_alike_are_joined_into_their_mean():
    a, b, c = torch.eye(3)
    states = torch.stack([a, 2 * a, 6 * a, b, a, c, 3 * c])
    merged = merge(Frames.unmerged(states), lambda x: x, 0.1)
    assert merged.counts.tolist() == [3, 1, 1, 2]
    torch.testing.assert_close(merged.states, torch.stack([3 * a, b, a, 2 * c]))
    attention = merged.spread(np.float32([0.6, 0.1, 0.1, 0.2, 0]))
    assert attention == pytest.approx([0.2, 0.2, 0.2, 0.1, 0.1, 0.1, 0.1])


if cpu_has_avx2():

    @pytest.fixture(scope="module")
    def tiny_in_int8(data, decoded):
        engine, table = (
            engine_for("openai/whisper-tiny", precision="int8"),
            pd.read_csv(data / "timit/manifest.csv"),
        )
        pairs = zip(table.file[::16], table.text[::16], strict=True)
        requests = [AsrRequest(decoded(data / "timit" / file), ("en",), text=text) for file, text in pairs]
        return engine, trusted_tail(engine), requests

    def test_merging_leaves_fewer_rows_the_same_voice_features_and_nearly_the_same_text(tiny_in_int8):
        engine, tail, requests = tiny_in_int8

        def run(limits):
            engine.merge_limits = limits
            encodings = engine.encode([one.audio for one in requests], tail, pool=pool_layers)
            outputs = [one.output for one in encodings]
            log_probs = np.concatenate([one.log_probs for one in engine.decode(requests, outputs, tail)])
            return sum(map(len, outputs)), [one.pooled for one in encodings], log_probs.mean()

        (rows, voice, log_prob), merged = run({}), run(merge_limits(engine, tail))
        assert 0.25 * rows < merged[0] < 0.75 * rows
        assert np.array_equal(merged[1], voice)
        assert merged[2] == pytest.approx(log_prob, abs=0.08)

    def test_merged_clips_give_the_same_bits_alone_in_a_batch_and_beside_voice_features(tiny_in_int8):
        engine, tail, requests = tiny_in_int8
        engine.merge_limits = merge_limits(engine, tail)
        encodings = engine.encode([one.audio for one in requests], tail, pool=pool_layers)
        together = engine.decode(requests, [one.output for one in encodings], tail)
        assert [decode(engine, [one], tail)[0].log_probs for one in requests] == [
            one.log_probs for one in together
        ]
