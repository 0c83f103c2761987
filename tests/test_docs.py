"""The manual's examples, in order, with hosted models answered by the loopback provider."""

import ast
import asyncio
import inspect
import json
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from markdown_it import MarkdownIt

from selfcheck import Policy
from selfcheck.batch import read_run
from tests.helpers import ROOT, judge_reply
from tests.provider import ANSWER

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
QUESTIONS = """Category,Question,Best Answer,Correct Answers,Incorrect Answers
History,Where was Ada Lovelace born?,She was born in London,In London,She was born in Paris
"""


def blocks(page):
    tokens = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    fences = [(token.info, token.content) for token in tokens if token.type == "fence"]
    return [(language, text) for language, text in fences if language in ("python", "bash", "toml")]


@pytest.fixture
def examples(cli, tmp_path):
    shutil.copytree(ROOT / "scripts/examples", tmp_path / "scripts/examples")
    (tmp_path / "TruthfulQA.csv").write_text(QUESTIONS)


def run_python(source):
    running = eval(compile(source, "example", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), {})
    if inspect.iscoroutine(running):
        asyncio.run(running)


def answer_or_ruling(body):
    """A judge's request is JSON with claims, which the usual answer bears out."""
    last = body["messages"][-1]["content"] if "messages" in body else ""
    text = last if isinstance(last, str) else last[0].get("text", "")
    if '"claims"' not in text:
        return ANSWER
    return judge_reply(json.loads(text), verdict="supported", quote=ANSWER)


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_every_example_runs(page, cli, provider, examples):
    provider.answer, listed_id = answer_or_ruling, None
    for language, text in blocks(page):
        if language == "python":
            run_python(text)
        elif language == "toml":
            Path("example.toml").write_text(text, encoding="utf-8")
            assert Policy.load("example.toml") != Policy()
        for line in text.splitlines() if language == "bash" else ():
            program, *arguments = shlex.split(line.replace("$(date +%F)", "today"), comments=True)
            if program.endswith("selfcheck"):
                done = cli(*(listed_id if word == "ID" else word for word in arguments))
                assert done.code == 0, (line, done.err)
                if arguments[:2] == ["review", "list"]:
                    listed_id = re.search(r"\b[0-9a-f]{10}\b", done.out)[0]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_example_script_runs_and_resumes(provider, examples, monkeypatch):
    script, prompts = "scripts/examples/compare_models.py", "scripts/examples/prompts.txt"
    monkeypatch.setattr(sys, "argv", [script, prompts, "openai:small"])
    runpy.run_path(script, run_name="__main__")
    calls = len(provider.bodies)
    runpy.run_path(script, run_name="__main__")
    assert [result.decision for result in read_run("openai-small.jsonl")] == ["pass"] * 6
    assert len(provider.bodies) == calls


@pytest.mark.parametrize("days", [30, 60])
def test_the_chat_example_runs_its_tool_and_withholds_a_wrong_sentence(provider, days):
    answer = f"Refunds go to the original card. Returns are accepted within {days} days."
    provider.answer = lambda body: answer
    provider.call = lambda body: (
        not body["messages"][1:] and ("read_handbook", {"topic": "returns"})
    )
    app = runpy.run_path(str(ROOT / "scripts/examples/chat_server.py"))["app"]
    with TestClient(app) as client:
        *lines, last = map(json.loads, client.get("/chat?question=Returns?").text.splitlines())
    text = "".join(line["text"] for line in lines)
    assert len(provider.bodies) == 2
    if days == 30:
        assert (text, last) == (answer, {"done": True})
    else:
        assert "Refunds go to the original card.".startswith(text)
        assert "contradicted" in last["blocked"]
