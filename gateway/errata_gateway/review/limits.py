"""How much review keeps, each from the variable ERRATA_REVIEW_ and its name in capitals."""

import os
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from errata_gateway.settings import BadSetting


class Limits(BaseModel):
    model_config = ConfigDict(alias_generator=lambda name: f"ERRATA_REVIEW_{name.upper()}")

    days: float = Field(default=365, gt=0, le=36_500)
    """For decisions, statistics and the access log."""
    waiting: int = Field(default=100_000, ge=1)
    holds: int = Field(default=10_000, ge=1)
    lease_seconds: float = Field(default=300, gt=0, le=86_400)

    @classmethod
    def read(cls) -> Self:
        given = {name: value.strip() for name, value in os.environ.items() if value.strip()}
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            problem = error.errors()[0]
            raise BadSetting(f"{problem['loc'][0]}: {problem['msg']}") from None
