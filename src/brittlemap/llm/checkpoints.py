"""Which weights stand behind a model's name, so that each checkpoint has its own replies.

A server seldom says, so a few requests are kept as witnesses, and asked again at temperature 0.
"""

import re
import uuid
from contextlib import closing
from typing import Any

from brittlemap.core.endpoint import Endpoint
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import say, warn
from brittlemap.llm import cache
from brittlemap.llm.failures import RequestFailed, Transient, setting
from brittlemap.llm.replies import same
from brittlemap.llm.server import Request, Server

# Here the vendor decides what a name stands for, and temperature 0 does not repeat itself.
_VENDORS = re.compile(
    r"https://([^/]+\.)?((openai|openai\.azure|anthropic|googleapis|deepseek|groq)\.com"
    r"|(openrouter|mistral|fireworks|x)\.ai|together\.xyz)(/|$)"
)


class Checkpoint:
    """The weights last seen under a name. The first have the `name` "", as in older caches."""

    def __init__(self, endpoint: Endpoint, role: str) -> None:
        self.endpoint, self.role = endpoint, role
        url, extra = endpoint.shown_address(), endpoint.model_dump(mode="json")["extra_body"]
        self.is_checked = endpoint.checkpoint is None and not _VENDORS.match(url)
        self._key = cache.key("checkpoint", url, endpoint.model, role, extra)
        known = cache.load(self._key) or {}
        self.name: str = endpoint.checkpoint or known.get("name", "")
        self.witnesses: list[Any] = known.get("witnesses", [])  # each a body and its replies
        self._listing: dict[str, str] = known.get("listing", {})

    def room(self) -> int:
        """How many more witnesses are wanted. One request for vectors holds many texts."""
        return self.is_checked * ((1 if self.role == "embedder" else 3) - len(self.witnesses))

    def add(self, request: Request, replies: list[cache.Entry]) -> None:
        """Keep it as a witness, if it can be one. `extra_body` may hold a key, so it goes."""
        body = {k: v for k, v in request.body.items() if k not in self.endpoint.extra_body}
        if self.room() and greedy(request) is request and [body, replies] not in self.witnesses:
            self.witnesses.append([body, replies])

    def save(self) -> None:
        known = {"name": self.name, "witnesses": self.witnesses, "listing": self._listing}
        cache.store(self._key, known)

    def check(self, needs_server: bool = False) -> None:
        """Take a new name if the weights are new. Without a server, the last ones stand."""
        if not (self.is_checked and (self.witnesses or needs_server)):
            return
        server, listing = None, {}
        try:
            server = Server(self.endpoint, self.role)
            listing = server.listing()
        except (BrittlemapError, Transient) as error:
            if not needs_server:
                warn(f"Using the last checkpoint seen as '{self.endpoint.model}', since {error}")
                return
            if server is None:
                raise
        with closing(server):
            cache.check_writable()
            is_relisted = any(listing.get(k, v) != v for k, v in self._listing.items())
            if is_relisted or self._replies_differ(server):
                say(f"{self.role} {self.endpoint.model}: a new checkpoint, so it is asked afresh")
                self.name, self.witnesses, self._listing = uuid.uuid4().hex[:12], [], {}
        self._listing |= listing
        self.save()

    def _replies_differ(self, server: Server) -> bool:
        """They are asked one at a time, since what else is in a batch changes the rounding."""

        def ask(body: dict[str, Any]) -> list[cache.Entry]:
            try:
                return server.answer(greedy(Request(self.endpoint.extra_body | body, [])))
            except Transient as error:
                raise BrittlemapError(f"Cannot tell which checkpoint is served: {error}") from None
            except RequestFailed:
                return []

        differing = [(b, now) for b, then in self.witnesses if not same(now := ask(b), then)]
        # Over https the replies may be paid for. A server that differs from itself proves nothing.
        is_paid = self.endpoint.address().startswith("https")
        if differing and (is_paid or not any(same(now, ask(body)) for body, now in differing)):
            raise BrittlemapError(
                f"'{self.endpoint.model}' no longer gives its cached replies: its weights are new, "
                f"or its server is not deterministic. Set {setting(self.role, 'checkpoint')} to a "
                'name for the new weights, or to "" to keep the cached replies.'
            )
        return bool(differing)


def last(endpoint: Endpoint, role: str) -> str:
    return Checkpoint(endpoint, role).name


def recheck(endpoint: Endpoint, role: str) -> None:
    Checkpoint(endpoint, role).check()


def greedy(request: Request) -> Request:
    """The request itself if its reply can be repeated, or else its twin at temperature 0."""
    if "messages" not in request.body or request.body.get("temperature") == 0:
        return request
    return Request({**request.body, "temperature": 0.0}, [])
