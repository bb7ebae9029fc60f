"""Pass some of the written lines through speech synthesis, a telephone codec and Whisper, into heard/.

python starters/speech.py [--lines N]

It needs `espeak-ng` and `ffmpeg` on the PATH, and `pip install piper-tts`.
"""

import argparse
import io
import random
import subprocess
import tempfile
import wave
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path

from huggingface_hub import hf_hub_download
from sheets import HERE, read_lines

import nadakata
from nadakata.text.passages import without_punctuation

# Piper's voices have a folder, and the others are eSpeak NG's. No test voice speaks a training line.
TRAINING_VOICES = {
    "en": ["en/en_US/ljspeech/medium/en_US-ljspeech-medium", "en-us+m3", "en-us+f2"],
    "id": ["id+m2", "id+m3", "id+f2", "id+m7"],
}
TEST_VOICES = {"en": ["en/en_US/john/medium/en_US-john-medium"], "id": ["id+m1", "id+f4"]}
# Of the letters. A transcript that is further from its line no longer says what its label claims.
_LEAST_LIKENESS = 0.7


def synthesise(text, voice):
    """The bytes of a WAV file."""
    if "/" not in voice:
        command = ["espeak-ng", "-v", voice, "-s", "145", "--stdout", "--stdin"]
        return subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout
    sound = io.BytesIO()
    with wave.open(sound, "wb") as file:
        _piper(voice).synthesize_wav(text, file)
    return sound.getvalue()


@cache
def _piper(voice):
    from piper import PiperVoice

    return PiperVoice.load(
        *(hf_hub_download("rhasspy/piper-voices", voice + end) for end in (".onnx", ".onnx.json"))
    )


def telephone_speech(lines, voices, folder):
    """The lines with a `file` each, in which one of the `voices` says it at 8 kHz, in μ-law or GSM."""
    draw, files = random.Random(0), [Path(folder, f"{row}.wav") for row in lines.index]
    for file, line in zip(files, lines.itertuples(), strict=True):
        voice, codec = draw.choice(voices[line.language]), draw.choice(["pcm_mulaw", "gsm_ms"])
        if not file.exists():
            command = ["ffmpeg", "-v", "error", "-i", "-", "-ar", "8000", "-c:a", codec, file]
            subprocess.run(command, input=synthesise(line.text, voice), check=True)
    return lines.assign(file=list(map(str, files)))


def misheard(lines, **options):
    """Those lines that Whisper writes otherwise but still alike, with its text."""
    with tempfile.TemporaryDirectory() as folder:
        spoken = telephone_speech(lines, TRAINING_VOICES, folder)
        heard = nadakata.transcribe(spoken[["file", "language"]], **options).text.fillna("").to_numpy()
    pairs = zip(map(without_punctuation, lines.text), map(without_punctuation, heard), strict=True)
    likeness = [SequenceMatcher(None, said, written, autojunk=False).ratio() for said, written in pairs]
    return lines.assign(text=heard, call="")[[_LEAST_LIKENESS <= one < 1 for one in likeness]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=450, help="how many lines of each language to speak")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    chosen = read_lines("lines").groupby("language").sample(arguments.lines, random_state=0)
    (HERE / "heard").mkdir(exist_ok=True)
    for author, own in misheard(chosen, jobs=arguments.jobs).groupby("author"):
        own[["text", "labels", "call"]].to_csv(HERE / "heard" / f"{author}.csv", index=False)
