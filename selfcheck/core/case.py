"""What is to be checked."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, JsonValue, field_validator, model_validator

from selfcheck.core.model import Checked

Risk = Literal["none", "low", "medium", "high", "critical"]
Method = Literal["consistency", "faithfulness", "factuality"]
Message = dict[str, Any]

MAX_RESPONSE = 100_000
MAX_CLAIMS = 2_000
MAX_SAMPLES = 500
MAX_CONTEXT = 3_000_000
MAX_DOCUMENTS = 10_000
_ROLES = ("system", "developer", "user", "assistant", "tool")


class Document(Checked):
    """Text or JSON data with an id. Further keys are kept as metadata, and are no evidence."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    content: str | dict[str, JsonValue]
    id: str | None = None
    trusted: bool | None = None

    def __init__(
        self,
        /,
        content: Any = None,
        id: str | None = None,
        trusted: bool | None = None,
        **metadata: Any,
    ) -> None:
        super().__init__(**{"content": content, "id": id, "trusted": trusted, **metadata})


Source = Annotated[str | Document | dict[str, JsonValue], Field(union_mode="left_to_right")]


class Case(Checked):
    """The arguments of `Checker.check`, a row of a batch, and the body of a request."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str | None = None
    prompt: str | list[dict[str, JsonValue]] | None = None
    response: str | None = None
    sentences: list[str] | None = None
    samples: list[str] | None = None
    context: list[Source] | None = None
    risk: Risk = "medium"
    methods: list[Method] | None = None
    tags: dict[str, str] = Field(default_factory=dict)
    is_hallucinated: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, fields: Any) -> Any:
        if not isinstance(fields, Mapping):
            return fields
        return {k: v for k, v in fields.items() if v is not None or k not in ("risk", "tags")}

    @field_validator("prompt", mode="before")
    @classmethod
    def _messages(cls, prompt: Any) -> Any:
        if prompt is None or isinstance(prompt, str | int | float):
            return prompt
        if not isinstance(prompt, list | tuple) or not all(map(_is_message, prompt)):
            raise ValueError(
                f"give text, or a list of messages with a content and a role ({', '.join(_ROLES)})"
            )
        return list(prompt)

    @field_validator("context", mode="before")
    @classmethod
    def _documents(cls, context: Any) -> Any:
        if context is None:
            return None
        listed = context if isinstance(context, list | tuple) else [context]
        return [as_source(item) for item in listed]

    @field_validator("methods", mode="before")
    @classmethod
    def _methods(cls, methods: Any) -> Any:
        return [methods] if isinstance(methods, str) else methods or None

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        context = [as_text(document.content) for document in documents(self)]
        prompt = [text_of(message) for message in messages(self)]
        samples = self.samples or []
        for what, size, limit in (
            ("characters in the response", len(self.response or ""), MAX_RESPONSE),
            ("sentences", len(self.sentences or ()), MAX_CLAIMS),
            ("samples", len(samples), MAX_SAMPLES),
            ("characters in one sample", max(map(len, samples), default=0), MAX_RESPONSE),
            ("characters in the samples", sum(map(len, samples)), MAX_CONTEXT),
            ("documents", len(context), MAX_DOCUMENTS),
            ("characters in the context", sum(map(len, context)), MAX_CONTEXT),
            ("characters in the prompt", sum(map(len, prompt)), MAX_CONTEXT),
        ):
            if size > limit:
                raise ValueError(
                    f"{size:,} {what} is past the limit of {limit:,}; check it in parts"
                )
        try:
            self.model_dump_json()
        except ValueError:
            raise ValueError("the text holds half of a surrogate pair; mend its encoding") from None
        return self


def _is_message(item: Any) -> bool:
    if not isinstance(item, Mapping) or item.get("role") not in _ROLES:
        return False
    return isinstance(item.get("content"), str | list) or bool(item.get("tool_calls"))


def as_source(item: Any) -> Any:
    if isinstance(item, Mapping):
        return Document(**{str(k): v for k, v in item.items()}) if "content" in item else dict(item)
    if not isinstance(item, str | Document):
        raise ValueError(
            f"a document is text, a JSON object or a Document, not {type(item).__name__}"
        )
    return item


def as_document(source: Any) -> Document:
    return source if isinstance(source, Document) else Document(source)


def as_text(content: Any) -> str:
    return content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)


def documents(case: Case) -> list[Document]:
    return [as_document(source) for source in case.context or ()]


def messages(case: Case) -> list[Message]:
    if isinstance(case.prompt, str):
        return [{"role": "user", "content": case.prompt}] if case.prompt.strip() else []
    return [dict(message) for message in case.prompt or ()]


def text_of(message: Message) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(str(p.get("text", "")) if isinstance(p, dict) else str(p) for p in content)


def question(case: Case) -> str:
    """The last thing that the user said."""
    return next((text_of(m).strip() for m in reversed(messages(case)) if m["role"] == "user"), "")
