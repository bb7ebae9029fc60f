import pytest

from tests.faults.causing import run
from tests.limits.models import trained

# What follows runs with 2 GB and a minute of CPU. Without the limits, most of these inputs need far more.
_CAPS = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
"""


@pytest.fixture(scope="session")
def capped():
    """Runs a program with arguments in a process of its own."""
    return lambda source, *arguments: run(
        *arguments, program=("-c", _CAPS + source), env={"OPENBLAS_NUM_THREADS": 1}
    )


@pytest.fixture(scope="session")
def forest(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("models") / "forest", '{ name = "forest", trees = 5 }')
