import pytest

from nadakata.asr.whisper.probing import trusted_tail
from nadakata.asr.whisper.recognizer import Whisper
from tests.asr.test_engine import engine_for


@pytest.fixture(scope="session")
def tiny_engine():
    return engine_for("openai/whisper-tiny")


@pytest.fixture(scope="session")
def tiny(tiny_engine):
    return Whisper(tiny_engine, trusted_tail(tiny_engine))
