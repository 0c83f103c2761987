import json
import os
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

from selfcheck import Checker, ModelError
from selfcheck.checker import setup_of
from selfcheck.core import hub, progress
from selfcheck.models.embedding import Embedding
from selfcheck.models.entailment import Entailment

MINI = "sentence-transformers/all-MiniLM-L6-v2"
SMALL = "cross-encoder/nli-deberta-v3-xsmall"


def python(program, **environment):
    command = [sys.executable, "-c", program]
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""} | environment
    return subprocess.check_output(command, env=environment, text=True, timeout=300)


def start():
    """A new model's vector for a text, and whether it built its graph."""
    said = []
    token = progress.listener.set(said.append)
    try:
        vector = Embedding(MINI).run(["The shop is shut."])[0].text
    finally:
        progress.listener.reset(token)
    return vector.tolist(), any("building" in line for line in said)


@pytest.fixture
def folder(monkeypatch, tmp_path):
    monkeypatch.setenv("SELFCHECK_CACHE_DIR", str(tmp_path))
    return tmp_path / "graphs"


def test_a_graph_is_built_once_and_again_when_it_is_damaged(folder):
    vector, built = start()
    assert built
    assert start() == (vector, False)
    [path] = folder.glob("*.graph")
    whole = path.read_bytes()
    for damaged in (b"", whole[:-9], whole[:999] + bytes([whole[999] ^ 1]) + whole[1000:]):
        path.write_bytes(damaged)
        assert start() == (vector, True)
        assert path.read_bytes() == whole
    assert not list(folder.glob("*.part"))


def test_another_cpu_gets_its_own_graph(folder, monkeypatch):
    vector, _ = start()
    monkeypatch.setattr(np, "show_config", lambda mode: {"SIMD Extensions": "other"})
    assert start() == (vector, True)
    assert len(list(folder.glob("*.graph"))) == 2


def leave(folder, stem, days, suffixes=(".graph", ".lock", ".used")):
    """The files of a graph that was last used so many days ago."""
    folder.mkdir(exist_ok=True)
    files = {folder / (stem + suffix) for suffix in suffixes}
    for file in files:
        file.touch()
        os.utime(file, (time.time() - days * 86400,) * 2)
    return files


def test_building_removes_only_the_graphs_that_have_long_gone_unused(folder):
    unused = leave(folder, f"a-{'0' * 16}", 31) | leave(folder, f"b-{'0' * 16}", 31, [".part"])
    used = leave(folder, f"a-{'1' * 16}", 29) | leave(folder, "notes", 400, [".graph"])
    used |= leave(folder, f"a-{'2' * 16}", 400) | leave(folder, f"a-{'2' * 16}", 1, [".used"])
    [only_read] = leave(folder, f"a-{'3' * 16}", 400, [".graph"])
    os.utime(only_read, (time.time(), 0))
    start()
    assert set(folder.iterdir()) & {*unused, *used, only_read} == {*used, only_read}


def test_a_start_removes_only_what_its_own_graph_replaced(folder):
    vector, _ = start()
    [path] = folder.glob("*.graph")
    warmed = leave(folder, path.stem, 400) | leave(folder, f"other-{'0' * 16}", 400)
    leave(folder, f"all-MiniLM-L6-v2-{'0' * 16}", 31)
    assert start() == (vector, False)
    assert set(folder.iterdir()) == warmed
    assert time.time() - path.with_suffix(".used").stat().st_mtime < 86400


def test_the_default_models_are_built_without_the_extra_local(folder):
    program = f"""
import sys
sys.modules.update(torch=None, transformers=None, sentence_transformers=None)
from selfcheck.models.embedding import embedding
from selfcheck.models.entailment import entailment

print(len(embedding({MINI!r}).run(["It is shut."])[0].text))
print(entailment({SMALL!r}).run([("It is shut.", "It is open.")])[0].contradicts > 0.9)
"""
    assert python(program).split() == ["384", "True"]
    assert len(list(folder.glob("*.graph"))) == 2


@pytest.fixture
def light(monkeypatch):
    monkeypatch.setattr("selfcheck.core.extras.find_spec", lambda _: None)
    hub.gpu_signs.cache_clear()
    yield
    hub.gpu_signs.cache_clear()


@pytest.mark.parametrize("model", [Embedding, Entailment])
def test_a_custom_model_names_the_extra_that_it_needs(light, tmp_path, model):
    with pytest.raises(ModelError, match=r"^The model .* needs the extra `local`\.[^\n]*$"):
        model(str(tmp_path)).run([])


def test_a_local_chat_model_names_the_extra_that_it_needs(light, cli, tmp_path):
    done = cli("check", "Who?", "--model", f"local:{tmp_path}")
    assert (done.code, "needs the extra `local`" in done.err) == (3, True)


def test_a_gpu_without_the_extra_is_named_once_and_the_cpu_works(light, monkeypatch, caplog):
    monkeypatch.setattr("shutil.which", lambda name: f"/usr/bin/{name}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert start()[0] == start()[0]
    assert caplog.text.count("Using the GPU needs the extra `local`") == 1


def test_apple_silicon_gets_the_graph(folder, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: True)
    assert hub.placement()[0] == "cpu"
    assert start()[1]


def test_a_model_folders_revision_changes_with_its_files(tmp_path):
    (tmp_path / "model.safetensors").write_text("old")
    before = hub.revision(str(tmp_path))
    assert hub.revision(str(tmp_path)) == before
    (tmp_path / "model.safetensors").write_text("newer")
    assert hub.revision(str(tmp_path)) != before


def test_a_cache_that_cannot_be_written_leaves_the_graph_in_memory(monkeypatch, tmp_path):
    expected, _ = start()
    (tmp_path / "file").touch()
    monkeypatch.setenv("SELFCHECK_CACHE_DIR", str(tmp_path / "file"))
    assert start() == (expected, True)


def test_models_on_disk_are_built_without_asking_the_hub(folder):
    Embedding(MINI).run(["Downloaded."])
    for path in folder.iterdir():
        path.unlink()
    with socket.create_server(("127.0.0.1", 0)) as stalled:
        python(
            f"from selfcheck.models.embedding import *; embedding({MINI!r}).run(['a'])",
            HF_ENDPOINT=f"http://127.0.0.1:{stalled.getsockname()[1]}",
            HF_HUB_DISABLE_TELEMETRY="1",
        )
        stalled.setblocking(False)
        with pytest.raises(BlockingIOError):
            stalled.accept()
    assert list(folder.glob("*.graph"))


def test_every_default_model_has_a_pinned_revision():
    for english in (True, False):
        models = setup_of(Checker()).models(english=english)
        assert {*models.nli, models.embedding} <= set(hub.REVISIONS)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_after_warm_the_english_models_need_no_torch_and_under_900_mb(cli):
    assert "ready" in cli("warm").err
    program = """
import json, re, sys
from selfcheck.models.embedding import embedding
from selfcheck.models.entailment import entailment

embedding("sentence-transformers/all-MiniLM-L6-v2").run(["It is long."])
for name in ("cross-encoder/nli-deberta-v3-xsmall", "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"):
    entailment(name).run([("The river is long. " * 95, "It is long.")])
peak = re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]
print(json.dumps([int(peak) * 1024, list(sys.modules)]))
"""
    peak, modules = json.loads(python(program))
    assert not {"torch", "transformers", "sentence_transformers"} & set(modules)
    assert peak < 900e6


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_forked_child_checks_after_its_parent_has():
    program = """
import multiprocessing
from selfcheck import Checker

checker = Checker()

def verdict(day):
    result = checker.check_sync(response=f"It opens on {day}s.", context=f"It is shut on {day}s.")
    return result.claims[0].verdict

first = verdict("Sunday")
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(first, *pool.map_async(verdict, ["Monday", "Friday"]).get(120))
"""
    assert python(program).split() == ["contradicted"] * 3
