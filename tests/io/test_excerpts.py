import io

import av
import numpy as np
import pytest

from nadakata.core.audio import RATE
from nadakata.core.errors import ClipError
from nadakata.core.row import Span
from nadakata.io.audio.excerpts import inspect_recording, opus_excerpt


def test_only_what_a_browser_plays_and_seeks_in_counts_as_playable(awkward):
    files = {file.name: file for file in (awkward / "audio").rglob("*")}
    playable = ["plain.mp3", "phone-mulaw.wav", "really-m4a.wav", "browser.webm", "two-callers.flac"]
    others = ["vbr-no-header.mp3", "joined.mp3", "phone-gsm.wav", "phone.amr", "old.wma", "video.mp4"]
    assert [name for name in playable + others if inspect_recording(files[name]).playable] == playable
    with pytest.raises(ClipError, match="no audio track"):
        inspect_recording(files["no-audio.mp4"])


@pytest.mark.parametrize(("channels", "kept"), [(1, 1), (2, 2), (4, 1)])
def test_an_excerpt_keeps_its_time_and_every_channels_sound(write_wav, tmp_path, channels, kept):
    samples = np.zeros((3 * RATE, channels))
    samples[2 * RATE : 2 * RATE + 800, -1] = 0.5 * np.sin(np.arange(800) / 4)
    excerpt = opus_excerpt(Span(write_wav(tmp_path / "beep.wav", samples), start=0.5, end=2.5))
    with av.open(io.BytesIO(excerpt)) as container:
        sound = np.concatenate([frame.to_ndarray() for frame in container.decode(audio=0)], axis=1)
    assert sound.shape == (kept, 2 * 48_000)
    assert (np.abs(sound[-1]) > 0.1).argmax() / 48_000 == pytest.approx(1.5, abs=0.005)
