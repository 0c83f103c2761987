import shutil

import pytest

from selfcheck import Checker, SelfCheckError
from tests.helpers import ROOT, write_lines

DAMAGE = {
    "no database": lambda data: b"my notes, which are no database",
    "cut short": lambda data: data[:6000],
    "overwritten inside": lambda data: data[:4096] + b"\xff" * (len(data) - 4096),
}


def damaged(folder, kind, how):
    path = folder / f"{kind}.sqlite"
    shutil.copyfile(ROOT / "tests/stored/1" / path.name, path)
    path.write_bytes(DAMAGE[how](path.read_bytes()))
    return path


@pytest.mark.parametrize("how", DAMAGE)
def test_a_checker_refuses_a_damaged_cache_and_leaves_it(tmp_path, how):
    before = (path := damaged(tmp_path, "cache", how)).read_bytes()
    with pytest.raises(SelfCheckError, match=path.name) as raised:
        Checker(cache=path)
    assert (raised.value.code, path.read_bytes()) == ("cache", before)


@pytest.mark.parametrize("kind", ["cache", "store"])
@pytest.mark.parametrize("command", ["check Why?", "batch in.jsonl -o run.jsonl"])
def test_a_command_stops_with_one_error_before_any_call(cli, provider, tmp_path, command, kind):
    write_lines(tmp_path / "in.jsonl", [{"prompt": "A?"}, {"prompt": "B?"}])
    path = damaged(tmp_path, kind, "overwritten inside")
    done = cli(*command.split(), "--model", "openai:llama", "--scorer", "ngram", f"--{kind}", path)
    assert (done.code, done.err.count("\n"), provider.bodies) == (2, 1, [])
    assert path.name in done.err
    assert not (tmp_path / "run.jsonl").exists()
