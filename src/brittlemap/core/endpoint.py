"""The settings of one model on one server: a study's [generator], [analyst] and so on."""

import os
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError, field_validator

from brittlemap.core.errors import BrittlemapError

OPENAI = "https://api.openai.com/v1"
OMIT = "omit"


class Endpoint(BaseModel):
    """It holds the name of a key's variable and never a key, so it is safe to print or store."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    model: str = Field(min_length=1)
    # None stands for the variable OPENAI_BASE_URL, or else OpenAI.
    base_url: str | None = None
    # "" sends no key.
    key_variable: str = "OPENAI_API_KEY"
    concurrency: int = Field(default=8, ge=1, le=1024)
    timeout: float = Field(default=120, gt=0, allow_inf_nan=False)
    retries: int = Field(default=4, ge=0)
    max_tokens: int = Field(default=1024, ge=1)
    token_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    # TOML has no null, so "omit" leaves the temperature out of the request.
    temperature: float | Literal["omit"] = 0.0
    response_format: Literal["json_object", "json_schema", "text"] = "json_object"
    batch_size: int = Field(default=100, ge=1, le=2048)
    reasoning_effort: str | None = Field(default=None, min_length=1)
    # Sent with every request as it stands, as the SDK's argument of this name is.
    extra_body: dict[str, JsonValue] = {}
    # For a server that cuts a long prompt in silence, where others refuse it.
    context_tokens: int | None = Field(default=None, ge=1)

    def address(self) -> str:
        """The base URL that requests go to."""
        try:
            return self.base_url or checked_url(os.environ.get("OPENAI_BASE_URL") or OPENAI)
        except ValueError as error:
            raise BrittlemapError(f"OPENAI_BASE_URL is not usable: {error}.") from None

    @field_validator("extra_body")
    @classmethod
    def _leaves_the_exchange_alone(cls, body: dict[str, JsonValue]) -> dict[str, JsonValue]:
        for name in ("model", "messages", "input", "stream", "n"):
            if name in body:
                raise ValueError(f"it may not hold '{name}', which brittlemap decides")
        return body

    @field_validator("base_url")
    @classmethod
    def _plain_url(cls, url: str | None) -> str | None:
        return url if url is None else checked_url(url)

    @field_validator("key_variable")
    @classmethod
    def _variable_name(cls, name: str) -> str:
        if name and not (name.isascii() and name.isidentifier() and name == name.upper()):
            raise ValueError("give the name of an environment variable, in capitals, not the key")
        return name

    @field_validator("temperature", mode="before")
    @classmethod
    def _number_or_omit(cls, value: Any) -> Any:
        if value == OMIT:
            return value
        try:
            if 0 <= float(value) <= 2 and not isinstance(value, bool):
                return float(value)
        except (TypeError, ValueError):
            pass
        raise ValueError(f'give a number from 0 to 2, or "{OMIT}"')


def checked_url(url: str) -> str:
    """A base URL without its last slash. The messages do not quote it: it may hold a secret."""
    url = url.strip()
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not url.isprintable() or " " in url:
        raise ValueError("a base URL looks like http://localhost:11434/v1")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError(
            "a base URL is stored with the results, so it may hold no user, password or query; "
            "put the key in the variable that key_variable names"
        )
    return url.rstrip("/")


# A model behind an API: its name, or the settings of a study's [generator], [analyst] and so on.
Served: TypeAlias = str | Mapping[str, Any] | Endpoint


def as_endpoint(model: Served) -> Endpoint:
    try:
        return Endpoint.model_validate({"model": model} if isinstance(model, str) else model)
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise BrittlemapError(f"In the model's settings: {faults}") from None
