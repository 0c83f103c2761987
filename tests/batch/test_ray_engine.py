"""Left to itself, Ray calls a cloud metadata address, so it runs only where there is no network."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from selfcheck.batch import read_run
from tests.helpers import write_lines

ISOLATED = ["unshare", "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
MODEL = """
import os, pathlib, signal

async def answer(messages):
    year = messages[0]["content"]
    mark = pathlib.Path(__file__).with_name("kill-once")
    if year == "2011" and mark.exists():
        mark.unlink()
        os.kill(os.getpid(), signal.SIGKILL)
    return f"The bridge opened in {year}."
"""


def has_namespaces():
    return (
        bool(shutil.which("unshare"))
        and not subprocess.run([*ISOLATED, "true"], capture_output=True).returncode
    )


pytestmark = pytest.mark.skipif(
    not has_namespaces(),
    reason="Ray is started only in a loopback-only network namespace, and none can be made here",
)


@pytest.mark.skipif(not shutil.which("strace"), reason="strace shows the addresses that are tried")
def test_a_local_ray_tries_no_other_host_and_leaves_the_users_home_to_the_workers(tmp_path):
    (home := tmp_path / "home").mkdir()
    (tmp_path / "where.py").write_text("import os\ndef answer(_): return os.environ['HOME']")
    (tmp_path / "in.txt").write_text("Where?")
    trace = "strace -f --seccomp-bpf -e trace=connect,sendto,sendmsg,sendmmsg -s 0 -o trace"
    batch = "batch in.txt -o run.jsonl --model python:where:answer --scorer ngram --engine ray"
    done = subprocess.run(
        [*ISOLATED, *trace.split(), sys.executable, "-m", "selfcheck", *batch.split()],
        cwd=tmp_path,
        env=os.environ | {"HF_HUB_OFFLINE": "1", "HOME": str(home)},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    assert [result.response for result in read_run(tmp_path / "run.jsonl")] == [str(home)]
    address = r'sin6?_port=htons\((\d+)\).*?"([\w.:]+)"'
    tried = re.findall(address, (tmp_path / "trace").read_text())
    assert {host.removeprefix("::ffff:") for _, host in tried} - {"::1"} == {"127.0.0.1"}
    assert "53" not in dict(tried)
    assert list(home.iterdir()) == []


def test_ray_gives_the_local_results_within_one_budget_though_a_worker_is_killed(cli, tmp_path):
    (tmp_path / "scripted.py").write_text(MODEL)
    write_lines(
        tmp_path / "in.jsonl",
        [{"prompt": str(2000 + n), "response": "The bridge opened in 2004."} for n in range(24)],
    )
    arguments = [
        "batch",
        "in.jsonl",
        "--model",
        "python:scripted:answer",
        "--n-samples",
        "2",
        "--preset",
        "fast",
        "--scorer",
        "nli",
        "--scorer",
        "numbers",
    ]
    assert cli(*arguments, "-o", "local.jsonl").code == 0

    def on_ray(*more):
        command = [
            *ISOLATED,
            sys.executable,
            "-m",
            "selfcheck",
            *arguments,
            "--engine",
            "ray",
            "--workers",
            "2",
            *more,
        ]
        return subprocess.run(
            command,
            env=os.environ | {"HF_HUB_OFFLINE": "1"},
            capture_output=True,
            text=True,
            timeout=300,
        )

    stopped = on_ray("-o", "ray.jsonl", "--max-calls", "1")
    assert (stopped.returncode, "1 LLM calls" in stopped.stdout) == (3, True), stopped.stderr
    (tmp_path / "kill-once").touch()
    done = on_ray("-o", "ray.jsonl")
    assert done.returncode == 0, done.stderr
    assert not (tmp_path / "kill-once").exists()
    for here, there in zip(read_run("local.jsonl"), read_run("ray.jsonl"), strict=True):
        assert (here.id, here.decision, here.samples) == (there.id, there.decision, there.samples)
        assert here.hallucination_score == pytest.approx(there.hallucination_score, abs=1e-3)
