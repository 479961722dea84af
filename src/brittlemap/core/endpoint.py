"""The settings of one model on one server: a study's [generator], [analyst] and so on."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypeAlias
from urllib.parse import urlsplit

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    field_serializer,
    field_validator,
)

from brittlemap.core.errors import BrittlemapError

OPENAI, OPENAI_KEY = "https://api.openai.com/v1", "OPENAI_API_KEY"
OMIT, MAX_TOKENS = "omit", 1024

# Any text in a URL's path or in `extra_body` may be a key, so only these are stored as they are.
_USUAL_PATH = re.compile(r"(/(v\d(beta)?|api|openai|inference|engines|chat|completions))*")
_SMALL = 10**6  # a number below this is a setting
_WITHHELD = re.compile(r"withheld-[0-9a-f]{12}")


class Endpoint(BaseModel):
    """Its JSON and its repr are safe to store: what may be a key is replaced there by a digest."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    model: str = Field(min_length=1)
    # None stands for the variable OPENAI_BASE_URL, or else OpenAI.
    base_url: str | None = None
    # None stands for OPENAI_API_KEY at those two addresses, and elsewhere for "", which is no key.
    key_variable: str | None = None
    concurrency: int = Field(default=8, ge=1, le=1024)
    timeout: float = Field(default=120, gt=0, allow_inf_nan=False)
    retries: int = Field(default=4, ge=0)
    max_tokens: int = Field(default=MAX_TOKENS, ge=1)
    token_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    # TOML has no null, so "omit" leaves the temperature out of the request.
    temperature: float | Literal["omit"] = 0.0
    response_format: Literal["json_object", "json_schema", "text"] = "json_object"
    batch_size: int = Field(default=100, ge=1, le=2048)
    reasoning_effort: str | None = Field(default=None, min_length=1)
    # Sent with every request as it stands, as the SDK's argument of this name is.
    extra_body: dict[str, JsonValue] = {}
    # For a server that cuts a long prompt, and does not count the tokens that it read.
    context_tokens: int | None = Field(default=None, ge=1)
    # A name for the weights, which spares the check of them. "" stands for those seen last.
    checkpoint: str | None = None

    def address(self) -> str:
        """The base URL that requests go to. It may hold a key."""
        if _WITHHELD.search(json.dumps([self.base_url, self.extra_body])):
            raise BrittlemapError(
                f"The base_url or extra_body of '{self.model}' is incomplete, because what may be "
                "a key is not stored with results. Give the study file, or those settings, again."
            )
        return self._url()

    def shown_address(self) -> str:
        """The base URL, for results and messages."""
        return _storable_url(self._url())

    def is_default_server(self) -> bool:
        """Is it the server that the OPENAI_ variables are for: OpenAI, or OPENAI_BASE_URL?"""
        return self._url() in (OPENAI, os.environ.get("OPENAI_BASE_URL", "").strip().rstrip("/"))

    def variable(self) -> str:
        """The name of the variable whose key is sent, or "" for none."""
        if self.key_variable is None:
            return OPENAI_KEY if self.is_default_server() else ""
        return self.key_variable

    def key(self) -> str:
        return os.environ.get(self.variable(), "").strip()

    def secrets(self) -> list[str]:
        """The texts that the stored form withholds."""
        found = urlsplit(self._url()).path.split("/")
        _withholding(self.extra_body, lambda value: found.append(str(value)))
        return [text for text in found if not _USUAL_PATH.fullmatch(text and f"/{text}")]

    def _url(self) -> str:
        try:
            return self.base_url or _checked_url(os.environ.get("OPENAI_BASE_URL") or OPENAI)
        except ValueError as error:
            raise BrittlemapError(f"OPENAI_BASE_URL is not usable: {error}.") from None

    @field_serializer("base_url", when_used="json-unless-none")
    def _stored_url(self, url: str) -> str:
        return _storable_url(url)

    @field_serializer("extra_body", when_used="json")
    def _stored_body(self, body: JsonValue) -> JsonValue:
        return _withholding(body, _digest)

    def __repr_args__(self) -> Iterable[tuple[str, Any]]:
        return self.model_dump(mode="json").items()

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
        return url if url is None else _checked_url(url)

    @field_validator("key_variable")
    @classmethod
    def _variable_name(cls, name: str | None) -> str | None:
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


def _checked_url(url: str) -> str:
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
            "a base URL may hold no user, password or query; "
            "put the key in the variable that key_variable names"
        )
    return url.rstrip("/")


def _storable_url(url: str) -> str:
    parts = urlsplit(url)
    if _USUAL_PATH.fullmatch(parts.path):
        return url
    return parts._replace(path=_digest(parts.path[1:])).geturl()


def _withholding(value: JsonValue, hide: Callable[[JsonValue], JsonValue]) -> JsonValue:
    """The value with its names, truth values and small numbers, and `hide` applied to the rest."""
    if isinstance(value, dict):
        return {name: _withholding(item, hide) for name, item in value.items()}
    if isinstance(value, list):
        return [_withholding(item, hide) for item in value]
    return hide(value) if isinstance(value, str) or abs(value or 0) >= _SMALL else value


def _digest(value: JsonValue) -> str:
    """It changes when the value does. A digest is its own, so a stored form can be stored again."""
    if _WITHHELD.fullmatch(str(value)):
        return str(value)
    return f"withheld-{hashlib.sha256(json.dumps(value).encode()).hexdigest()[:12]}"


# A model behind an API: its name, or the settings of a study's [generator], [analyst] and so on.
Served: TypeAlias = str | Mapping[str, Any] | Endpoint


def as_endpoint(model: Served) -> Endpoint:
    try:
        return Endpoint.model_validate({"model": model} if isinstance(model, str) else model)
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise BrittlemapError(f"In the model's settings: {faults}") from None
