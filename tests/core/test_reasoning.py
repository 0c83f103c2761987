import pytest

from selfcheck.core.reasoning import reasoning_end


@pytest.mark.parametrize(
    "reasoning",
    [
        "<think>No.</think>",
        "\n<Thinking>\nNo.\n</Thinking>\n\n",
        "<reasoning>Not </think> yet.</reasoning> ",
        "<think>One.</think>\n<reasoning>Two.</reasoning>\n",
        "[THINK]No.[/THINK]",
        "◁think▷不。◁/think▷",
        "<|channel|>analysis<|message|>No.<|end|><|start|>assistant<|channel|>final<|message|>",
        "maybe `no`</think>\n",
        "</think>",
    ],
)
def test_the_answer_starts_after_the_reasoning(reasoning):
    assert reasoning_end(reasoning + "Yes, <think>it</think> is.") == len(reasoning)


@pytest.mark.parametrize("text", ["<reasoning>It may", "<think>a</think> <thinking>b", "<think>"])
def test_a_block_that_never_closes_leaves_no_answer(text):
    assert reasoning_end(text) == len(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "  It opened in 2004.",
        "It writes <think> and then </think> around it.",
        "It ends with `</think>` always.",
        'It ends with "</think>" always.',
        "Like so:\n```\n</reasoning>\n```",
    ],
)
def test_an_answer_that_speaks_of_the_tags_is_whole(text):
    assert reasoning_end(text) == 0
