"""The gateway's settings, each from the environment variable ERRATA_ and its name in capitals."""

import os
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError


class BadSetting(Exception):
    pass


class Settings(BaseModel):
    model_config = ConfigDict(alias_generator=lambda name: f"ERRATA_{name.upper()}")

    keys: Path
    """A directory with a file for each caller."""
    api_key: str = ""
    reviewer_key: str = ""
    client_key: str = ""
    tuning_key: str = ""
    history: str = Field(pattern=r"^(off$|sqlite:///.|postgres(ql)?://)")
    history_days: float = Field(default=30, gt=0, le=36_500)
    history_entries: int = Field(default=1_000_000, ge=1)
    requests_per_minute: int = Field(default=120_000, ge=1)
    feedback_per_minute: int = Field(default=600, ge=1)
    waiting_repairs: int = Field(default=200, ge=1)

    @classmethod
    def read(cls, **defaults: str) -> Self:
        given = {name: value.strip() for name, value in os.environ.items() if value.strip()}
        try:
            return cls.model_validate(defaults | given)
        except ValidationError as error:
            # Without the value, which may hold a password.
            problem = error.errors()[0]
            raise BadSetting(f"{problem['loc'][0]}: {problem['msg']}") from None
