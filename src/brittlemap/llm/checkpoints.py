"""Which weights stand behind a model's name, so that each checkpoint has its own replies.

A server seldom says, so a few requests are kept as witnesses, and asked again at temperature 0.
"""

import re
import uuid
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from brittlemap.core.endpoint import Endpoint
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import say, warn
from brittlemap.llm import cache
from brittlemap.llm.failures import RequestFailed, Transient, setting
from brittlemap.llm.replies import same_vector, same_words
from brittlemap.llm.server import Request, Server

# Here the vendor decides what a name stands for, and temperature 0 does not repeat itself.
_VENDORS = re.compile(
    r"(.+\.)?((openai|openai\.azure|anthropic|googleapis|deepseek|groq)\.com"
    r"|(openrouter|mistral|fireworks|x)\.ai|together\.xyz)"
)
Replies = Sequence[cache.Entry]


class Checkpoints:
    """What is known of one name on one server. The first checkpoint is "", as in older caches."""

    def __init__(self, endpoint: Endpoint, role: str) -> None:
        self.endpoint, self.role = endpoint, role
        url, extra = endpoint.shown_address(), endpoint.model_dump(mode="json")["extra_body"]
        is_vendor = _VENDORS.fullmatch(urlsplit(url).hostname or "")
        self.is_checked = endpoint.checkpoint is None and not is_vendor
        self._name = cache.key("checkpoints", url, endpoint.model, role, extra)
        known = cache.load(self._name) or {}
        self.witnesses: list[dict[str, Any]] = known.get("witnesses", [])
        self._listings: dict[str, dict[str, Any]] = known.get("listings", {"": {}})

    def last(self) -> str:
        """The checkpoint that the user names, or else the one that was seen last."""
        return self.endpoint.checkpoint or list(self._listings)[-1]

    def room(self) -> int:
        """How many more witnesses are wanted. One request for vectors holds many texts."""
        return self.is_checked * ((1 if self.role == "embedder" else 3) - len(self.witnesses))

    def add(self, request: Request) -> None:
        """`extra_body` may hold a key, so it is not stored."""
        if self.room() and all(known["names"] != request.names for known in self.witnesses):
            body = {k: v for k, v in request.body.items() if k not in self.endpoint.extra_body}
            self.witnesses.append({"body": body, "names": request.names})

    def save(self) -> None:
        cache.store(self._name, {"witnesses": self.witnesses, "listings": self._listings})

    def check(self, needs_server: bool = False) -> None:
        """Find out which checkpoint is served now. Without a server, the last one stands."""
        if not (self.is_checked and (self.witnesses or needs_server)):
            return
        server, listing = None, {}
        try:
            server = Server(self.endpoint, self.role)
            listing = server.listing()
        except (BrittlemapError, Transient) as error:
            if not needs_server:
                warn(
                    f"The server of '{self.endpoint.model}' cannot be asked, so its replies are "
                    f"those of the checkpoint that was seen last ({str(error).rstrip('.')})."
                )
                return
            if server is None:
                raise
        with closing(server):
            cache.check_writable()
            found = self._identify(server, listing)
        self._listings[found] = self._listings.pop(found, {}) | listing
        self.save()

    def _identify(self, server: Server, listing: dict[str, Any]) -> str:
        now = [(witness, self._ask(server, witness)) for witness in self.witnesses]
        differing = []
        for checkpoint, known in reversed(self._listings.items()):
            seen = [(w, ours, theirs) for w, ours in now if (theirs := _cached(w, checkpoint))]
            is_listed = all(listing.get(name, value) == value for name, value in known.items())
            if is_listed and (seen or checkpoint == self.last()):
                differing = [(w, ours) for w, ours, theirs in seen if not self._same(ours, theirs)]
                if not differing:
                    return checkpoint
        # Over https the replies may be paid for. A server that differs from itself proves nothing.
        if differing and (
            self.endpoint.address().startswith("https")
            or not any(self._same(ours, self._ask(server, w)) for w, ours in differing)
        ):
            raise BrittlemapError(
                f"'{self.endpoint.model}' does not repeat its cached replies: its weights are new, "
                f"or its server varies. Set {setting(self.role, 'checkpoint')} to a name for the "
                'new weights, or to "" to keep the cached replies.'
            )
        say(f"{self.role} {self.endpoint.model}: this is a new checkpoint, so it is asked afresh")
        new, self.witnesses = uuid.uuid4().hex[:12], [witness for witness, ours in now if ours]
        for witness, ours in now:
            for name, reply in zip(witness["names"], ours, strict=False):
                cache.store(name, reply, new)
        return new

    def _ask(self, server: Server, witness: dict[str, Any]) -> Replies:
        """One at a time, since what else is in a server's batch changes its rounding."""
        request = Request(self.endpoint.extra_body | witness["body"], witness["names"])
        try:
            return server.answer(greedy(request))
        except Transient as error:
            raise BrittlemapError(
                f"Cannot tell whether '{self.endpoint.model}' is still the checkpoint whose "
                f"replies are cached: {error}"
            ) from None
        except RequestFailed:
            return []

    def _same(self, ours: Replies, theirs: Replies) -> bool:
        same = same_vector if self.role == "embedder" else same_words
        return len(ours) == len(theirs) and all(map(same, ours, theirs))


def last(endpoint: Endpoint, role: str) -> str:
    return Checkpoints(endpoint, role).last()


def recheck(endpoint: Endpoint, role: str) -> None:
    Checkpoints(endpoint, role).check()


def greedy(request: Request) -> Request:
    """The request itself if its reply can be repeated, or else its twin at temperature 0."""
    if "messages" not in request.body or request.body.get("temperature") == 0:
        return request
    names = [cache.key("greedy", name) for name in request.names]
    return replace(request, body={**request.body, "temperature": 0.0}, names=names)


def _cached(witness: dict[str, Any], checkpoint: str) -> Replies:
    found = [reply for name in witness["names"] if (reply := cache.load(name, checkpoint))]
    return found if len(found) == len(witness["names"]) else []
