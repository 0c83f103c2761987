"""What a check found. `Result.model_dump(mode="json")` is a line of a run file."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from selfcheck.core.case import Case, Method, refuse_past_limits
from selfcheck.core.errors import InputError, SelfCheckError
from selfcheck.core.marking import as_html
from selfcheck.core.model import Frozen
from selfcheck.core.rows import Faulty

Verdict = Literal["supported", "contradicted", "unsupported", "uncertain", "skipped", "failed"]
Decision = Literal["pass", "warn", "review", "block"]
Status = Literal["checked", "abstained", "skipped", "failed"]
Origin = Literal["sample", "peer", "context", "knowledge", "prompt", "reference", "opinion"]
Stance = Literal["supports", "contradicts", "neutral"]
Share = Annotated[float, Field(ge=0, le=1)]
Quoting = Annotated[str, BeforeValidator(lambda text: str(text).encode(errors="replace").decode())]
"""Text that may quote an exception or a file, and so half of a surrogate pair."""

DECISIONS: tuple[Decision, ...] = get_args(Decision)
"""From best to worst."""


class Evidence(Frozen):
    kind: Origin
    index: int
    document_id: str | None = None
    text: str
    stance: Stance
    start: int | None = None
    end: int | None = None


class Span(Frozen):
    """Offsets into the response."""

    start: int
    end: int

    def __init__(self, start: int, end: int) -> None:
        super().__init__(**{"start": start, "end": end})


class Basis(Frozen):
    """The record of a claim. Its verdict follows from this, its scores and the policy alone."""

    kind: str = "claim"
    features: dict[str, float] = Field(default_factory=dict)
    """What the readers measured. One that is absent is 0."""
    facts: list[str] = Field(default_factory=list)
    """Those that hold of the claim, among the ones that `verdict.rules` asks about."""
    weights: str = ""
    """The name of the built-in weights that gave `score` and `band`."""
    score: Share | None = None
    """Before a policy's weights and the rules. None where nothing read the claim."""
    band: tuple[Share, Share] = (0.5, 0.6)
    """For a policy that names none."""


class Claim(Frozen):
    id: int
    text: str
    start: int
    end: int
    statement: str
    hallucination_score: Share | None = None
    verdict: Verdict
    explanation: str
    scores: dict[str, Share] = Field(default_factory=dict)
    error_type: str | None = None
    evidence: list[Evidence] = Field(default_factory=list)
    spans: list[Span] = Field(default_factory=list)
    """The words at fault. Empty unless the claim is flagged."""
    basis: Basis | None = None

    @property
    def flagged(self) -> bool:
        return self.verdict in ("contradicted", "unsupported")


class CrossCheck(Frozen):
    method: Method
    hallucination_score: Share | None
    support: Share | None
    claims: list[Claim]


class Reason(Frozen):
    code: str
    message: Quoting
    claim_ids: list[int] = Field(default_factory=list)


class Failure(Frozen):
    code: str
    message: Quoting


class Usage(Frozen):
    calls: int = 0
    """Requests sent, retries included."""
    cached_calls: int = 0
    cache_age: int | None = 0
    """Of the oldest cached reply, in seconds. None if the cache did not record it."""
    input_tokens: int | None = 0
    output_tokens: int | None = 0
    cost: float | None = 0
    """US dollars. This and the token counts are None where they are not known."""
    seconds: float = 0


class Provenance(Frozen):
    call_id: str = ""
    model: str | None = None
    peers: list[str] = Field(default_factory=list)
    """The model that wrote each of the `peer_samples`, where they were drawn."""
    judge: str | None = None
    scorers: dict[str, str] = Field(default_factory=dict)
    """Each scorer that ran, with the models that it used."""
    calibrated: bool = False
    settings: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """What was really sent, for the `response`, the `samples` and the `judge`."""
    versions: dict[str, str] = Field(default_factory=dict)
    fingerprints: dict[str, str] = Field(default_factory=dict)
    """Hashes of a batch's row and settings, by which a resumed run notices a change."""


class Result(Case):
    """A Case with what was drawn filled in, and what was found."""

    model_config = ConfigDict(extra="ignore")

    format: Literal[1] = 1
    status: Status
    method: Method | None = None
    hallucination_score: Share | None = None
    support: Share | None = None
    trusted_support: Share | None = None
    """The share of claims that a trusted document supports. None if none says either way."""
    claims: list[Claim] = Field(default_factory=list)
    cross_checks: list[CrossCheck] = Field(default_factory=list)
    decision: Decision
    reasons: list[Reason] = Field(default_factory=list)
    error: Failure | None = None
    usage: Usage = Usage()
    provenance: Provenance = Provenance()

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        """What was written can be read, whatever its size. `as_case` holds it to the limits."""
        return self

    @property
    def flagged(self) -> list[Claim]:
        """The contradicted and unsupported claims of the first method."""
        return [claim for claim in self.claims if claim.flagged]

    def _repr_html_(self) -> str:
        """How a notebook shows it."""
        return as_html(self)


class Guarded(Frozen):
    text: str
    """What to show the user: the last response, or the fallback message."""
    fell_back: bool
    result: Result
    """Of the last attempt."""
    attempts: list[Result]


def as_case(item: Any) -> Case:
    """A Case from a prompt, a row of a batch, or a line of a run file."""
    if isinstance(item, Faulty):
        raise item.error
    if isinstance(item, Result):
        refuse_past_limits(item)
    if isinstance(item, Case):
        return item
    if isinstance(item, str):
        return Case(prompt=item)
    if not isinstance(item, Mapping):
        raise InputError(f"A case is a Case, a dict or a prompt, not {type(item).__name__}.")
    fields = {str(key): value for key, value in item.items()}
    if is_run_line(fields):
        return as_case(Result(**fields))
    return Case(
        **{
            k: v
            for k, v in fields.items()
            if k in Case.model_fields or k not in Result.model_fields
        }
    )


def is_run_line(fields: Mapping[str, Any]) -> bool:
    return {"format", "status", "decision", "provenance"} <= fields.keys()


def failed(item: Any, error: SelfCheckError) -> Result:
    """The result of something that is no valid Case."""
    known = item if isinstance(item, Mapping) else {}
    name, cause = known.get("id"), {"code": error.code, "message": str(error)}
    return Result(
        id=str(name).encode(errors="replace").decode() if name is not None else None,
        status="failed",
        decision="block",
        error=Failure(**cause),
        reasons=[Reason.model_validate(cause)],
    )


def case_fields(case: Case) -> dict[str, Any]:
    return {name: getattr(case, name) for name in Case.model_fields}
