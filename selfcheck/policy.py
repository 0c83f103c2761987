"""What the user may set about decisions, in code or in a TOML file."""

import tomllib
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from selfcheck.core.case import Case, Method, Risk
from selfcheck.core.database import StrPath
from selfcheck.core.errors import InputError, one_line
from selfcheck.core.model import Checked
from selfcheck.core.result import Share

Tier = Literal["low", "medium", "high", "critical"]

_THRESHOLDS: dict[str, float] = {"low": 0.80, "medium": 0.80, "high": 0.95, "critical": 1.0}
_RISKS = ("none", "low", "medium", "high", "critical")


class Policy(Checked):
    format: Literal[1] = 1
    thresholds: dict[Tier, Share] = Field(default_factory=dict)
    """The support that passes, for each tier whose default you change."""
    uncertain_band: dict[Method, tuple[Share, Share]] = Field(default_factory=dict)
    """A claim may be supported below the first score, and is flagged from the second up."""
    weights: dict[Method, dict[str, float]] = Field(default_factory=dict)
    """A logistic model of your own for a claim's score: `bias`, `model` (the log-odds of the
    built-in score), and the name of any scorer."""
    fitted_for: dict[str, str] = Field(default_factory=dict)
    """What the band and the weights were tuned on. `calibrate` writes it."""
    unsure: tuple[Share, Share] | None = None
    """Ask the judge only about claims whose local score lies between these."""
    numbers: Literal["block", "block_early", "flag"] = "block"
    """From `high` up, for a number that the context does not bear: block; block before any
    model runs; or flag the claim like any other."""
    rewrites: int = Field(default=2, ge=0, le=2)
    fallback: str | dict[Literal["en", "zh"], str] | None = None
    prompts: Path | None = None
    """A folder whose files replace the guard's prompts of the same name."""
    risk: dict[Literal["prompt_template", "category"], dict[str, Risk]] = Field(
        default_factory=dict
    )
    """The risk of a case that names none, by the value of a tag."""

    @model_validator(mode="after")
    def _sensible(self) -> Self:
        if any(low > high for low, high in self.uncertain_band.values()):
            raise ValueError("uncertain_band: the lower score comes first")
        if self.unsure and self.unsure[0] > self.unsure[1]:
            raise ValueError("unsure: the lower score comes first")
        if self.prompts and not self.prompts.is_dir():
            raise ValueError(f"prompts: {self.prompts} is not a folder")
        return self

    @classmethod
    def load(cls, path: StrPath) -> Self:
        try:
            fields = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
            if isinstance(fields.get("prompts"), str):
                fields["prompts"] = Path(path).parent / fields["prompts"]
            return cls(**fields)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read the policy {path}: {one_line(error)}") from error


def threshold(policy: Policy, risk: Risk) -> float:
    return {**_THRESHOLDS, **{str(k): v for k, v in policy.thresholds.items()}}[risk]


def risk_of(policy: Policy, case: Case) -> Risk:
    """The case's own risk; or the highest that the policy gives its tags; or `medium`."""
    named = [
        by[value] for tag, by in policy.risk.items() if (value := case.tags.get(tag, "")) in by
    ]
    if "risk" in case.model_fields_set or not named:
        return case.risk
    return max(named, key=_RISKS.index)


def at_least(risk: Risk, tier: Risk) -> bool:
    return _RISKS.index(risk) >= _RISKS.index(tier)
