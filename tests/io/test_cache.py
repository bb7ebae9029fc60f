import hashlib
import os
import subprocess
import sys
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import nadakata
from nadakata.core.errors import ClipError, UsageError
from nadakata.core.row import Span
from nadakata.io.audio.content import content_key
from nadakata.io.cache import Cache, cache_key, cache_limit
from nadakata.io.cache.shards import entry_path
from tests.faults.causing import disk_use, run_here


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


@pytest.mark.parametrize("name", ["NADAKATA_CACHE", "NADAKATA_CACHE_SIZE"])
@pytest.mark.parametrize("value", ["off", "0", " OFF"])
def test_the_environment_turns_it_off(tmp_path, monkeypatch, name, value):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NADAKATA_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv(name, value)
    Cache().put("a", b"1")
    assert (Cache().get("a"), nadakata.cache().limit, list(tmp_path.iterdir())) == (None, 0, [])


def test_an_open_folder_with_other_files_is_left_alone_and_the_entries_are_private(home, tmp_path):
    (home / "ab").mkdir(parents=True)
    mine = [home / "notes.txt", home / "ab" / ("c" * 38), tmp_path / "linked" / "precious"]
    (tmp_path / "linked").mkdir()
    for file in mine:
        file.write_text("mine")
    (home / "entries-v1").mkdir()
    (home / "entries-v1" / "00").symlink_to(tmp_path / "linked")
    for folder in (home, home / "entries-v1"):
        folder.chmod(0o777)
    umask = os.umask(0)
    try:
        Cache().put("a", b"speech")
    finally:
        os.umask(umask)
    ours = [home / "entries-v1", *(home / "entries-v1").rglob("*")]
    assert {path.stat().st_mode & 0o077 for path in ours if not path.is_symlink()} == {0}
    assert nadakata.cache(clear=True).entries == 0
    assert ([file.read_text() for file in mine], home.stat().st_mode & 0o777) == (["mine"] * 3, 0o777)


def test_an_open_folder_that_holds_nothing_else_is_closed(home):
    home.mkdir()
    home.chmod(0o755)
    Cache().put("a", b"speech")
    assert home.stat().st_mode & 0o077 == 0


def test_entries_of_the_last_release_are_read_and_counted(home):
    name = hashlib.sha256(b"key").hexdigest()
    (shard := home / "entries-v1" / name[:2]).mkdir(parents=True)
    (shard / name[2:40]).write_bytes(zlib.crc32(b"keyvalue").to_bytes(4) + b"value")
    Cache().put("new", b"1")
    assert (Cache().get("key"), nadakata.cache().entries) == (b"value", 2)


@pytest.mark.parametrize(
    ("text", "size"),
    [("2GB", 2e9), ("500 MB", 5e8), ("1.5g", 1.5e9), ("1,5 GB", 1.5e9), ("2GiB", 2**31), ("1000000", 1e6)],
)
def test_sizes_as_users_type_them(monkeypatch, text, size):
    monkeypatch.setenv("NADAKATA_CACHE_SIZE", text)
    assert cache_limit() == size


@pytest.mark.parametrize("text", ["5", "big", "-1GB", "1,500 MB", "2 GB please", "GB"])
def test_an_unclear_size_is_refused(monkeypatch, text):
    monkeypatch.setenv("NADAKATA_CACHE_SIZE", text)
    with pytest.raises(UsageError, match="NADAKATA_CACHE_SIZE must be a size"):
        Cache()


@pytest.mark.parametrize("size", [10, 30_000])
def test_the_limit_holds_on_disk_at_every_step_and_what_is_used_stays(home, monkeypatch, size):
    monkeypatch.setenv("NADAKATA_CACHE_SIZE", "500kB")
    cache = Cache()
    cache.put("used", b"often")
    for number in range(150):
        cache.put(str(number), bytes(size))
        assert cache.get("used")
        assert disk_use(home) <= 500_000
    assert (cache.get("0"), cache.get("149")) == (None, bytes(size))
    assert disk_use(home) > 300_000


def test_an_entry_too_large_for_the_cache_displaces_nothing(home, monkeypatch, caplog):
    monkeypatch.setenv("NADAKATA_CACHE_SIZE", "123kB")
    Cache().put("small", b"1")
    Cache().put("large", bytes(120_000))
    assert (Cache().get("small"), Cache().get("large")) == (b"1", None)
    assert "too small" in caplog.text


def test_a_cache_under_its_limit_is_not_scanned(home, monkeypatch):
    Cache().put("a", b"1")
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(Path(path).name) or scandir(path))
    cache = Cache()
    for number in range(50):
        cache.put(str(number), cache.get("a"))
    # The cache's own folder holds one name. From Python 3.13, `iterdir` lists it through `scandir`.
    assert [name for name in listed if name != home.name] == ["drafts"]


def test_it_is_shown_trimmed_and_cleared(home):
    assert (nadakata.cache(clear=True).entries, home.exists()) == (0, False)
    for days in range(40):
        Cache().put(str(days), bytes(20_000))
        os.utime(entry_path(home / "entries-v1", str(days)), (time.time() - days * 86_400 - 60,) * 2)
    state = nadakata.cache()
    assert (state.folder, state.entries, state.size) == (home, 40, disk_use(home / "entries-v1"))
    assert [count for count, _ in state.by_age.values()] == [1, 6, 23, 10]
    assert nadakata.cache(older_than="30d").entries == 30
    state = nadakata.cache(trim="300kB")
    assert 270_000 < state.size <= 300_000
    assert [days for days in range(40) if Cache().get(str(days))] == list(range(state.entries))
    cleared = run_here("cache", "--clear")
    assert (cleared.status, cleared.out.count("\nentries           0\n"), str(home) in cleared.out) == (
        0,
        1,
        True,
    )
    assert sum(path.stat().st_size for path in home.rglob("*") if path.is_file()) < 100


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
