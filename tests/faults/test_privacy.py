"""What a run leaves behind."""

import pytest

from tests.faults.causing import run


@pytest.mark.parametrize(("flags", "env"), [(["--no-cache"], {}), ([], {"NADAKATA_CACHE": "off"})])
def test_without_the_cache_a_run_writes_its_output_alone(tmp_path, speech, monkeypatch, flags, env):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "TMPDIR"], tmp_path)
    assert run(*speech.command("out.csv"), *flags, env=homes | env).status == 0
    assert [path.name for path in tmp_path.rglob("*")] == ["out.csv"]
