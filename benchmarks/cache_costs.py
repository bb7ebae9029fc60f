"""The cache's CPU time for an entry, beside plain files that have no checksum, limit or order of use."""

import os
import tempfile
import time
from pathlib import Path

from corpora import describe_machine

from nadakata.core.errors import log
from nadakata.io.cache import Cache

ENTRIES = 4000
SIZES = {"a transcript": 200, "voice features": 49_284}


def microseconds(step):
    start = time.process_time()
    for number in range(ENTRIES):
        step(str(number))
    return f"{(time.process_time() - start) / ENTRIES * 1e6:.0f} µs"


def measure(folder, value):
    def write_plainly(key):
        (folder / "draft").write_bytes(value)
        (folder / "draft").replace(folder / key)

    def cache(name, limit):
        os.environ.update(NADAKATA_CACHE=str(folder / name), NADAKATA_CACHE_SIZE=str(limit))
        return Cache()

    roomy, full = cache("roomy", "10GB"), cache("full", ENTRIES * max(len(value), 4096) // 4)
    return {
        "plain write": microseconds(write_plainly),
        "put": microseconds(lambda key: roomy.put(key, value)),
        "put, at the limit": microseconds(lambda key: full.put(key, value)),
        "plain read": microseconds(lambda key: (folder / key).read_bytes()),
        "get": microseconds(roomy.get),
    }


if __name__ == "__main__":
    log.disabled = True
    for kind, size in SIZES.items():
        with tempfile.TemporaryDirectory() as scratch:
            print(kind, measure(Path(scratch), os.urandom(size)))
    print(describe_machine())
