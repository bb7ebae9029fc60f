import os
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("NADAKATA_DATA", ROOT.parent / "shared" / "data"))

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def unavailable(reason):
    """Skip in a user's clone; in CI a skip would hide a fault."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def _folder(path):
    if not path.is_dir():
        unavailable(f"{path} is missing; set NADAKATA_DATA to the folder of corpora")
    return path.resolve()


@pytest.fixture(scope="session")
def data():
    return _folder(DATA)


@pytest.fixture(scope="session")
def awkward():
    return _folder(DATA.parent / "awkward")


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NADAKATA_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
