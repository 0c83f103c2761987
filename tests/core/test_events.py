import pytest
from openai import AsyncOpenAI
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from structlog.testing import capture_logs

from selfcheck import Checker
from tests.provider import ANSWER


@pytest.fixture
def spans(monkeypatch):
    tracing, exporter = TracerProvider(), InMemorySpanExporter()
    tracing.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: tracing)
    return exporter.get_finished_spans


async def test_a_background_check_is_a_span_under_the_callers_without_any_text(provider, spans):
    results, checker = [], Checker(scorers=["numbers"])
    wrapped = checker.wrap(
        AsyncOpenAI(), on_result=results.append, context=ANSWER.replace("15", "51")
    )
    with capture_logs() as events:
        async with wrapped as client:
            with trace.get_tracer("app").start_as_current_span("request") as request:
                asked = [{"role": "user", "content": "Ada?"}]
                stream = await client.chat.completions.create(
                    model="m", messages=asked, stream=True
                )
            assert [chunk async for chunk in stream]
    [result], span = results, spans()[-1]
    assert span.parent.span_id == request.get_span_context().span_id
    assert span.end_time - span.start_time >= int(result.usage.seconds * 1e9) > 0
    [event] = span.events
    assert event.name == "gen_ai.evaluation.result"
    assert event.attributes["gen_ai.evaluation.score.value"] == result.hallucination_score
    assert event.attributes["gen_ai.evaluation.score.label"] == "block"
    assert (events[-1]["id"], events[-1]["hallucination_score"]) == (
        "chat",
        result.hallucination_score,
    )
    assert not any(word in span.to_json() for word in ("Ada", "London"))


async def test_a_check_that_failed_is_an_error(spans):
    assert [result async for result in Checker().check_many([{"response": "Hello."}])]
    [span] = spans()
    assert (span.status.is_ok, span.events[0].attributes["error.type"]) == (False, "input")
