"""The gateway's settings, each from the environment variable ERRATA_ and its name in capitals."""

import json
import os
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from errata.errors import ErrataError

# Plain HTTP would let anyone on the way pose as the provider.
_ISSUER = r"^(https://[^\s?#]+|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/[^\s?#]*)?)?$"


def _listed(value: object) -> object:
    """Reads a list with commas between, or as JSON for values with commas, such as LDAP's names."""
    if not isinstance(value, str):
        return value
    return json.loads(value) if value.startswith("[") else [v.strip() for v in value.split(",")]


_Values = Annotated[list[Annotated[str, Field(min_length=1)]], BeforeValidator(_listed)]


_Origin = Annotated[str, Field(pattern=r"^(\*|[a-zA-Z][-+.\w]*://[^\s/?#*]+/?)$")]


class BadSetting(ErrataError):
    """An environment variable is missing or malformed. The message names it."""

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
    cors_origins: Annotated[list[_Origin], BeforeValidator(_listed)] = []
    """The origins whose pages may call the API."""

    review_days: float = Field(default=365, gt=0, le=36_500)
    """How long decisions, statistics and the access log are kept."""
    review_waiting: int = Field(default=100_000, ge=1)
    review_holds: int = Field(default=10_000, ge=1)
    review_lease_seconds: float = Field(default=300, gt=0, le=86_400)

    console_url: str = Field(default="", pattern=r"^(https?://[^\s/?#@]+(/(console/?)?)?)?$")
    """Where browsers reach the gateway."""
    session_hours: float = Field(default=12, gt=0, le=720)
    oidc_issuer: str = Field(default="", pattern=_ISSUER)
    oidc_client_id: str = ""
    oidc_client_secret: str = ""
    oidc_scopes: str = Field(default="openid email profile", pattern=r"(^| )openid( |$)")
    oidc_name_claim: str = "email"
    oidc_roles_claim: str = "groups"
    oidc_reviewers: _Values = []
    """The values of the roles claim that make someone a reviewer."""
    oidc_admins: _Values = []

    @model_validator(mode="after")
    def _whole_provider(self) -> Self:
        needed = {
            "ERRATA_OIDC_CLIENT_ID": self.oidc_client_id,
            "ERRATA_CONSOLE_URL": self.console_url,
            "ERRATA_OIDC_REVIEWERS or ERRATA_OIDC_ADMINS": self.oidc_reviewers + self.oidc_admins,
        }
        missing = [name for name, value in needed.items() if not value]
        if self.oidc_issuer and missing:
            raise PydanticCustomError("oidc", f"ERRATA_OIDC_ISSUER needs {', and '.join(missing)}")
        return self

    @classmethod
    def read(cls, **defaults: str) -> Self:
        """Reads the environment, over these defaults. Raises `BadSetting` for a malformed value.

        pydantic-settings is not used. It would be another dependency, and the stripping of values,
        the lists with commas and an error without the value would still have to be written here.
        """
        given = {name: value.strip() for name, value in os.environ.items() if value.strip()}
        try:
            return cls.model_validate(defaults | given)
        except ValidationError as error:
            # The message leaves out the value, which may hold a password.
            problem = error.errors()[0]
            raise BadSetting(": ".join(map(str, (*problem["loc"][:1], problem["msg"])))) from None
