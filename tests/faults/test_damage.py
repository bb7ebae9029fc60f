"""A cache that is damaged, deleted or far too small."""

import shutil
from itertools import cycle

import pytest

import nadakata
from nadakata.io.cache import Cache
from tests.faults.causing import disk_use, entries


def truncate(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


def empty(file):
    file.write_bytes(b"")


def flip(file):
    content = bytearray(file.read_bytes())
    content[5] ^= 1
    file.write_bytes(content)


def zero(file):
    file.write_bytes(bytes(file.stat().st_size))


def put_a_folder(file):
    file.unlink()
    (file / "inside").mkdir(parents=True)


DAMAGES = [truncate, empty, flip, zero, put_a_folder]


def test_damaged_entries_are_made_again(tmp_path, cache, speech, caplog):
    assert speech.is_right_in(tmp_path / "first.csv")
    whole = {file: file.read_bytes() for file in entries(cache)}
    for file, damage in zip(whole, cycle(DAMAGES)):
        damage(file)
    shard = next(iter(whole)).parent
    shutil.rmtree(shard)
    shard.touch()
    assert speech.is_right_in(tmp_path / "second.csv")
    assert ({file: file.read_bytes() for file in entries(cache)}, caplog.messages) == (whole, [])


def test_a_damaged_model_in_the_cache_is_trained_again(cache, texts):
    first = nadakata.train(texts[0], recipe=texts[1], folds=2)
    assert entries(cache)
    for file in entries(cache):
        truncate(file)
    assert nadakata.train(texts[0], recipe=texts[1], folds=2).predictions.equals(first.predictions)


@pytest.mark.parametrize("damage", [*DAMAGES, lambda file: file.unlink()])
def test_the_limit_holds_after_its_tally_is_damaged(cache, monkeypatch, caplog, damage):
    monkeypatch.setenv("NADAKATA_CACHE_SIZE", "1MB")
    for number in range(24):
        Cache().put(str(number), bytes(50_000))
        if number == 14:
            damage(cache / "entries-v1/tally")
        assert disk_use(cache) <= 10**6
    assert "cannot" not in caplog.text


def test_a_cache_that_is_deleted_under_a_run_comes_back_private(cache, caplog):
    running = Cache()
    running.put("a", b"1")
    shutil.rmtree(cache)
    running.put("b", b"2")
    assert (running.get("a"), running.get("b"), caplog.messages) == (None, b"2", [])
    assert {path.stat().st_mode & 0o077 for path in (cache, *cache.rglob("*"))} == {0}


def test_a_cache_far_smaller_than_the_job_gives_the_right_result(
    tmp_path, cache, speech, monkeypatch, caplog
):
    monkeypatch.setenv("NADAKATA_CACHE_SIZE", "70kB")
    assert speech.is_right_in(tmp_path / "first.csv") and speech.is_right_in(tmp_path / "second.csv")
    assert (disk_use(cache) <= 70_000, caplog.text.count("too small")) == (True, 1)
