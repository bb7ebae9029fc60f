"""The package, installed away from the checkout. Its dependencies are those of the running environment."""

import shutil
import sys
import tarfile

import pytest

from tests.conftest import unavailable
from tests.manual.pages import ROOT, run

PIP = (sys.executable, "-m", "pip")
ALONE = ("--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir")


@pytest.fixture(scope="session")
def sdist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdist")
    run(sys.executable, "-m", "hatchling", "build", "--target", "sdist", "--directory", folder, cwd=ROOT)
    return next(folder.iterdir())


@pytest.fixture(scope="session")
def from_wheel(sdist, tmp_path_factory):
    wheels, target = tmp_path_factory.mktemp("wheels"), tmp_path_factory.mktemp("from_wheel")
    run(*PIP, "wheel", *ALONE, "--wheel-dir", wheels, sdist)
    run(*PIP, "install", *ALONE, "--no-compile", "--target", target, next(wheels.iterdir()))
    return target


@pytest.fixture(scope="session")
def from_git(sdist, tmp_path_factory):
    """A repository of its own, so that uncommitted work is tested too."""
    if not shutil.which("git"):
        unavailable("git is missing")
    unpacked, target = tmp_path_factory.mktemp("repository"), tmp_path_factory.mktemp("from_git")
    with tarfile.open(sdist) as archive:
        archive.extractall(unpacked, filter="data")
    repository = next(unpacked.iterdir())
    settings = ("-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false")
    for arguments in (["init"], ["add", "."], ["commit", "--message", "All"]):
        run("git", *settings, *arguments, cwd=repository)
    run(*PIP, "install", *ALONE, "--no-compile", "--target", target, f"git+{repository.as_uri()}")
    return target
