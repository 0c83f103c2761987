"""What is to be checked."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, JsonValue, field_validator, model_validator

from selfcheck.core import chat, foreign
from selfcheck.core.blocks import as_text as as_text
from selfcheck.core.chat import Message as Message
from selfcheck.core.chat import Step as Step
from selfcheck.core.chat import text_of as text_of
from selfcheck.core.errors import InputError, one_line
from selfcheck.core.model import Checked
from selfcheck.core.plain import plain

Risk = Literal["none", "low", "medium", "high", "critical"]
Method = Literal["consistency", "faithfulness", "factuality", "reference"]

MAX_RESPONSE = 100_000
MAX_CLAIMS = 2_000
MAX_SAMPLES = 500
MAX_CONTEXT = 3_000_000
MAX_DOCUMENTS = 10_000
RECORD = "is_record"
"""Marks a Document made from a JSON object whose other keys are data, and so evidence too."""
# The keys by which retrievers say where a text comes from, and how well it matched.
_METADATA = re.compile(
    r"(.*_)?(id|uuid|url|uri|score|index|metadata)|content|title|meta|source|path|link|file_?name"
    r"|file|page|page_number|section|chunk|rank|distance|similarity|embedding|mime_?type"
)


class Document(Checked):
    """Text or JSON data with an id. Further keys are kept as metadata, and are no evidence."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    content: str | dict[str, JsonValue] | list[JsonValue]
    id: str | None = None
    trusted: bool | None = None

    @field_validator("content", mode="before")
    @classmethod
    def _plain(cls, content: Any) -> Any:
        return plain(content)

    def __init__(
        self,
        /,
        content: Any = None,
        id: str | None = None,
        trusted: bool | None = None,
        **metadata: Any,
    ) -> None:
        super().__init__(**{"content": content, "id": id, "trusted": trusted, **metadata})


Source = Annotated[
    str | Document | dict[str, JsonValue] | list[JsonValue], Field(union_mode="left_to_right")
]


class Case(Checked):
    """The arguments of `Checker.check`, a row of a batch, and the body of a request."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str | None = None
    prompt: str | list[dict[str, JsonValue]] | None = None
    response: str | None = None
    sentences: list[str] | None = None
    samples: list[str] | None = None
    peer_samples: list[str] | None = None
    """Answers of other models."""
    context: list[Source] | None = None
    reference: list[str] | None = None
    """Right answers, any one of which will do."""
    risk: Risk = "medium"
    methods: list[Method] | None = None
    tags: dict[str, str] = Field(default_factory=dict)
    is_hallucinated: bool | None = None
    is_cut_off: bool = False
    """Whether a limit or a filter ended the response. A reply object says so itself."""

    @model_validator(mode="before")
    @classmethod
    def _plain(cls, fields: Any) -> Any:
        if not isinstance(fields, Mapping):
            return fields
        fields = {k: plain(v) if k in Case.model_fields else v for k, v in fields.items()}
        optional = ("risk", "tags", "is_cut_off")
        return _with_answer({k: v for k, v in fields.items() if v is not None or k not in optional})

    @field_validator("prompt", mode="before")
    @classmethod
    def _messages(cls, prompt: Any) -> Any:
        if prompt is None or isinstance(prompt, str | int | float):
            return prompt
        turns = foreign.turns(prompt)
        if not isinstance(turns, list) or not all(map(chat.is_message, turns)):
            roles = ", ".join(chat.ROLES)
            raise ValueError(
                f"give text, or a list of messages with a content and a role ({roles})"
            )
        return turns

    @field_validator("samples", "peer_samples", mode="before")
    @classmethod
    def _samples(cls, samples: Any) -> Any:
        samples = [samples] if foreign.is_completion(samples) else samples
        if not isinstance(samples, list):
            return samples
        answers = (answer for sample in samples for answer in foreign.answers(sample))
        return ["" if answer.is_filtered else answer.text for answer in answers]

    @field_validator("context", mode="before")
    @classmethod
    def _documents(cls, context: Any) -> Any:
        if context is None:
            return None
        listed = context if isinstance(context, list) else [context]
        return [as_source(item) for item in listed]

    @field_validator("reference", mode="before")
    @classmethod
    def _references(cls, given: Any) -> Any:
        listed = given if isinstance(given, list) else [given]
        spelled = (("yes" if r else "no") if isinstance(r, bool) else r for r in listed)
        return [r for r in spelled if r is not None and str(r).strip()] or None

    @field_validator("methods", mode="before")
    @classmethod
    def _methods(cls, methods: Any) -> Any:
        return [methods] if isinstance(methods, str) else methods or None

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        refuse_past_limits(self)
        return self


def _with_answer(fields: dict[str, Any]) -> dict[str, Any]:
    """The response as text, from a reply object or from the end of a chat."""
    prompt, reply = fields.get("prompt"), fields.get("response")
    if "response" not in fields and not fields.get("sentences") and isinstance(prompt, list):
        prompt, reply = foreign.ending(prompt)
    if reply is None:
        return fields
    answer = foreign.answers(reply)[0]
    if answer.steps:
        prompt = foreign.turns(prompt)
        asked = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        prompt = [*asked, *answer.steps] if isinstance(asked, list) else asked or answer.steps
    found = {"response": answer.text} | ({"is_cut_off": True} if answer.is_cut_off else {})
    return fields | found | ({"prompt": prompt} if answer.steps or "prompt" in fields else {})


def refuse_past_limits(case: Case) -> None:
    context = [as_text(document.content) for document in documents(case)]
    prompt = [text_of(message) for message in messages(case)]
    tools = [as_text(step.result) for step in steps(case)]
    samples, sentences = (case.samples or []) + (case.peer_samples or []), case.sentences or []
    # Without a response, the sentences are joined into one.
    joined = (" " if case.response is None else "").join(sentences)
    for what, size, limit in (
        ("characters in the response", len(case.response or ""), MAX_RESPONSE),
        ("sentences", len(sentences), MAX_CLAIMS),
        ("characters in the sentences", len(joined), MAX_RESPONSE),
        ("samples", len(samples), MAX_SAMPLES),
        ("characters in one sample", max(map(len, samples), default=0), MAX_RESPONSE),
        ("characters in the samples", sum(map(len, samples)), MAX_CONTEXT),
        ("characters in the reference", sum(map(len, case.reference or ())), MAX_RESPONSE),
        ("documents", len(context), MAX_DOCUMENTS),
        ("characters in the context", sum(map(len, context)), MAX_CONTEXT),
        ("characters in the prompt", sum(map(len, prompt)), MAX_CONTEXT),
        ("characters in the tool results", sum(map(len, tools)), MAX_CONTEXT),
    ):
        if size > limit:
            raise InputError(f"{size:,} {what} is past the limit of {limit:,}; check it in parts")
    try:
        case.model_dump_json(include=set(Case.model_fields))
    except ValueError as error:
        raise InputError(
            "the text holds half of a surrogate pair; mend its encoding"
            if "surrogate" in str(error)
            else f"a document's metadata must be JSON ({one_line(error)})"
        ) from None


def as_source(item: Any) -> Any:
    if isinstance(item, str | Document):
        return item
    if held := foreign.document(item):
        return Document(**held)
    if isinstance(item, list | tuple):
        return list(item)
    if not isinstance(item, Mapping):
        raise ValueError(
            f"a document is text, a JSON object or array, or a Document, not {type(item).__name__}"
        )
    if "content" not in item:
        return dict(item)
    fields: dict[str, Any] = {str(key): value for key, value in item.items()}
    # A Document that was written out always has `trusted`, and must read back as it was.
    if "trusted" in fields or all(map(_METADATA.fullmatch, fields)):
        return Document(**fields)
    if isinstance(fields["content"], str | dict | list):
        with suppress(ValueError):  # such as an `id` that is an object
            return Document.model_validate({"id": None, "trusted": None, **fields, RECORD: True})
    return Document(fields)


def as_document(source: Any) -> Document:
    if not isinstance(source, Document):
        return Document(source)
    fields = source.model_extra or {}
    if fields.get(RECORD) is not True:
        return source
    record = source.model_dump(mode="json", exclude={RECORD, "trusted"}, exclude_defaults=True)
    return Document(record, source.id, source.trusted)


def documents(case: Case) -> list[Document]:
    return [as_document(source) for source in case.context or ()]


def messages(case: Case) -> list[Message]:
    if isinstance(case.prompt, str):
        return [{"role": "user", "content": case.prompt}] if case.prompt.strip() else []
    return [chat.as_chat(message) for message in case.prompt or ()]


def question(case: Case) -> str:
    """The last thing that the user said."""
    return next((text_of(m).strip() for m in reversed(messages(case)) if chat.is_from_user(m)), "")


def steps(case: Case) -> list[Step]:
    """The prompt's tool calls that have results, in order."""
    return list(chat.steps_in(messages(case)))
