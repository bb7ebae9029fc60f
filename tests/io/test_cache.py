import errno
import hashlib
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from nadakata.core.errors import ClipError
from nadakata.core.row import Span
from nadakata.io.cache import Cache, cache_key
from nadakata.io.media.content import content_key


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("NADAKATA_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_entries_outlive_the_object_and_are_private(home):
    Cache().put("a", b"1")
    Cache().put("../b", b"")
    assert [Cache().get(key) for key in ("a", "../b", "c")] == [b"1", b"", None]
    assert {path.stat().st_mode & 0o077 for path in (home, *home.rglob("*"))} == {0}


def test_a_disabled_cache_neither_reads_nor_writes(home):
    Cache().put("a", b"1")
    Cache(enabled=False).put("b", b"2")
    assert (Cache(enabled=False).get("a"), Cache().get("b")) == (None, None)


@pytest.mark.parametrize("damage", [lambda data: data[:-1], lambda data: b"", lambda data: bytes(len(data))])
def test_a_damaged_entry_is_a_miss_and_can_be_replaced(home, damage):
    Cache().put("a", b"speech")
    (entry,) = (path for path in home.rglob("*") if path.is_file())
    entry.write_bytes(damage(entry.read_bytes()))
    assert Cache().get("a") is None
    Cache().put("a", b"again")
    assert Cache().get("a") == b"again"


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_an_unwritable_cache_warns_once_and_is_still_read(home, monkeypatch, caplog, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    Cache().put("old", b"1")
    monkeypatch.setattr(Path, "replace", refuse)
    Cache().put("a", b"1")
    Cache().put("b", b"2")
    Cache().put("c", b"3")
    assert [os.strerror(code) in message for message in caplog.messages] == [True]
    assert (Cache().get("old"), Cache().get("a")) == (b"1", None)
    assert sum(path.is_file() for path in home.rglob("*")) == 1


def test_threads_and_killed_processes_never_leave_a_torn_entry(home):
    script = "from nadakata.io.cache import *\nprint(flush=True)\nwhile 1: Cache().put('k', b'p' * 10**5)"
    root = Path(__file__).parents[2]
    writers = [
        subprocess.Popen([sys.executable, "-c", script], cwd=root, stdout=subprocess.PIPE) for _ in "ab"
    ]
    cache = Cache()

    def put_then_get(_):
        cache.put("k", b"t" * 10**5)
        return cache.get("k")

    try:
        assert all(writer.stdout.readline() for writer in writers)
        with ThreadPoolExecutor(4) as pool:
            seen = set(pool.map(put_then_get, range(200)))
    finally:
        for writer in writers:
            writer.kill()
            writer.communicate()
    assert seen | {cache.get("k")} <= {b"p" * 10**5, b"t" * 10**5}


def test_cache_keys():
    assert cache_key({"a": 1, "b": 2}) == cache_key({"b": 2, "a": 1})
    assert len({cache_key("ab", "c"), cache_key("a", "bc"), cache_key(1), cache_key("1")}) == 4


def test_content_key_follows_the_bytes_and_the_part_but_not_the_name(tmp_path):
    a, b = tmp_path / "a.wav", tmp_path / "b.wav"
    a.write_bytes(b"same")
    b.write_bytes(b"same")
    assert content_key(Span(a, start=1)) == content_key(Span(b, start=1.0))
    b.write_bytes(b"others")
    assert len({*map(content_key, [Span(a), Span(b), Span(a, 1), Span(a, start=1), Span(a, end=1)])}) == 5
    with pytest.raises(ClipError, match=r"c\.wav: file not found"):
        content_key(Span(tmp_path / "c.wav"))


def test_many_spans_of_a_file_hash_it_once(tmp_path, monkeypatch):
    calls, digest = [], hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda *given: calls.append(1) or digest(*given))
    (tmp_path / "a.wav").write_bytes(b"long")
    assert len({content_key(Span(tmp_path / "a.wav", start=second)) for second in range(100)}) == 100
    assert len(calls) == 1
