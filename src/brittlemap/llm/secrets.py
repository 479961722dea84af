"""An endpoint's secrets: they go to its server alone, and are removed from what comes back."""

import json
import re
from urllib.parse import quote, unquote

import httpx2

from brittlemap.core.endpoint import OPENAI, OPENAI_KEY, Endpoint
from brittlemap.core.errors import BrittlemapError
from brittlemap.llm.failures import setting

PLAIN_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length"}
LONG = 12  # characters. A shorter key is a placeholder, such as "ollama", that honest text may hold


class Secrets:
    def __init__(self, endpoint: Endpoint, role: str) -> None:
        variable, self.key = endpoint.variable(), endpoint.key()
        is_openai = endpoint.address() == OPENAI
        if not (self.key.isascii() and self.key.isprintable()):
            raise BrittlemapError(f"{variable} holds a character that no key has. Copy it again.")
        if variable and not self.key and (is_openai or variable != OPENAI_KEY):
            raise BrittlemapError(
                f"The {role}, {endpoint.model} at {endpoint.shown_address()}, needs a key, and "
                f"{variable} is not set. Set it, or name another variable with "
                f"{setting(role, 'key_variable')}."
            )
        self._is_openai_account = bool(variable) and (
            is_openai or (variable == OPENAI_KEY and endpoint.is_default_server())
        )
        self._all = _spellings([self.key, *endpoint.secrets()])
        # A model may rightly say a word of `extra_body`, such as a schema's, so a reply loses only
        # what is long and mixes digits with letters.
        words = re.findall(r"[\w/+=.~%-]+", " ".join(endpoint.secrets()))
        mixed = [word for word in words if re.search(r"\d", word) and re.search("[A-Za-z]", word)]
        self._long = _spellings([text for text in [self.key, *mixed] if len(text) >= LONG])

    def set_headers(self, request: httpx2.Request) -> None:
        """The SDK adds the organisation, project and custom headers of the OPENAI_ variables."""
        if not self._is_openai_account:
            for name in request.headers.keys() - PLAIN_HEADERS:
                del request.headers[name]
            request.headers["user-agent"] = "brittlemap"
            if self.key:
                request.headers["authorization"] = f"Bearer {self.key}"

    def out_of_reply(self, text: str) -> str:
        for secret in self._long:
            text = text.replace(secret, "[key]")
        return text

    def quoted(self, text: str) -> str:
        """A server's words, fit for a message: short, printable and without part of any secret."""
        for secret in self._all:
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "[key]", text)
        text = re.sub(r"[\w-]*\*{3,}[\w-]*|\bsk-[\w-]+", "[key]", self.out_of_reply(text)[:2000])
        return " ".join("".join(c if c.isprintable() else " " for c in text).split())[:300]


def _spellings(texts: list[str]) -> list[str]:
    """Each text as it is, in a URL and in JSON. The longest go first, as one may hold another."""
    found = set()
    for text in texts:
        in_json = json.dumps(text)[1:-1]
        found |= {text, quote(text, safe=""), unquote(text), in_json, in_json.replace("/", "\\/")}
    return sorted(found - {""}, key=len, reverse=True)
