"""The base of every value that users build."""

from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, ValidationError

from selfcheck.core.errors import InputError, describe


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Checked(Frozen):
    """Refuses unknown keys, and reports a wrong value as an InputError."""

    model_config = ConfigDict(extra="forbid")

    if not TYPE_CHECKING:  # type checkers keep the signature that the fields give

        def __init__(self, /, **fields: Any) -> None:
            try:
                super().__init__(**fields)
            except ValidationError as error:
                raise InputError(describe(error.errors()[0])) from None

        # Otherwise pydantic would route `model_validate` through it too.
        __init__.__pydantic_base_init__ = True
