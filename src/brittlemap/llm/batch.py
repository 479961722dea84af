"""Many requests, a bounded number at a time, with each reply cached as it arrives."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import islice
from multiprocessing.pool import ThreadPool
from typing import Any

from brittlemap.core.endpoint import Endpoint
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import progress, say
from brittlemap.llm import cache, replies
from brittlemap.llm.checkpoints import Checkpoint, greedy
from brittlemap.llm.failures import RequestFailed, Transient, Unsent
from brittlemap.llm.server import Request, Server


class Batch:
    """What a role asks of a model. Making one sends nothing.

    `wanted` has the cache's name and the input of each reply, in order. `group` turns some of them
    into requests. Once sent, `endpoint` names its checkpoint, so that it need not be checked again.
    """

    def __init__(
        self,
        endpoint: Endpoint,
        role: str,
        wanted: Sequence[tuple[str, Any]],
        group: Callable[[Mapping[str, Any]], list[Request]],
    ) -> None:
        self.endpoint, self.role, self._group = endpoint, role, group
        self.names, self.inputs = [name for name, _ in wanted], dict(wanted)
        self.errors: dict[str, Exception] = {}  # why each missing reply is missing
        self.checkpoint = Checkpoint(endpoint, role)
        self._load()
        # Older caches have no witnesses. It is a generator whose weights change under one name.
        for name in self.replies if role == "generator" and self.checkpoint.room() else ():
            self.checkpoint.add(Request(self.inputs[name], [name]), [self.replies[name]])

    def to_send(self) -> list[Request]:
        """The missing requests. Those that will be witnesses come first."""
        twins = [greedy(request) for request in self.requests[: self.checkpoint.room()]]
        return [twin for twin in twins if not twin.names] + self.requests

    def send(self) -> None:
        """Fill `replies`, or else `errors`, for each request."""
        if self.names and self.endpoint.checkpoint is None:
            before = self.checkpoint.name
            self.checkpoint.check(needs_server=bool(self.requests))
            if self.checkpoint.name != before:
                self._load()
            self.endpoint = self.pinned()
        title = f"{self.role} {self.endpoint.model}"
        if self.replies:
            wanted = len(self.inputs) - len(self.replies)
            say(f"{title}: {len(self.replies):,} cached, {wanted:,} to request")
        if (requests := self.to_send()) and (used := self._send_all(requests)):
            counts = f"; {used['prompt_tokens']:,} tokens in, {used['completion_tokens']:,} out"
            answered = f"{used['answered']:,} of {len(requests):,} requests answered"
            say(f"{title}: {answered}{counts if used['prompt_tokens'] else ''}")

    def pinned(self) -> Endpoint:
        return self.endpoint.model_copy(update={"checkpoint": self.checkpoint.name})

    def missing(self) -> int:
        return sum(name not in self.replies for name in self.names)

    def cause(self) -> str:
        """Why replies are missing."""
        reasons = Counter(str(e) for e in self.errors.values() if not isinstance(e, Unsent))
        causes = " ".join(f"{reason.rstrip('.')}." for reason, _ in reasons.most_common(3))
        stopped = " The run stopped early." if reasons.total() < len(self.errors) else ""
        return f"Cause: {causes}{stopped}"

    def shortfall(self, things: str) -> str:
        return (
            f"The {self.role}'s replies are missing for {self.missing():,} of {len(self.names):,} "
            f"{things}. {self.cause()} The same command requests only what is missing."
        )

    def _load(self) -> None:
        found = {name: cache.load(name, self.checkpoint.name) for name in self.inputs}
        self.replies = {
            name: reply
            for name, reply in found.items()
            if reply and not replies.fault(self.inputs[name], reply, self.role)
        }
        self.requests = self._group({n: i for n, i in self.inputs.items() if n not in self.replies})

    def _send_all(self, requests: list[Request]) -> Counter[str]:
        try:
            server = Server(self.endpoint, self.role)
        except BrittlemapError as error:
            self.errors = {name: error for request in self.requests for name in request.names}
            return Counter()
        cache.check_writable()
        # Threads, because a notebook already runs an event loop. This pool's are daemons, where
        # concurrent.futures would make Ctrl-C wait for a request that hangs.
        pool = ThreadPool(min(self.endpoint.concurrency, len(requests)))
        exchange, rest = partial(self._exchange, server), iter(requests)
        with pool, closing(server), progress(self.role, len(requests), "request") as bar:
            for request in islice(rest, self.checkpoint.room()):  # alone, as they will be again
                bar.update()
                if isinstance(exchange(request), Transient):
                    break
            for _ in pool.imap_unordered(exchange, rest):
                bar.update()
        if server.used["answered"]:
            cache.store(answered_before(self.endpoint, self.role), {})
        return server.used

    def _exchange(self, server: Server, request: Request) -> Exception | None:
        """Keep one request's replies, or else its error."""
        try:
            found = server.answer(request)
        except (RequestFailed, BrittlemapError) as error:
            stops = [""] if isinstance(error, BrittlemapError) else []  # even if it is a twin's
            self.errors.update(dict.fromkeys(request.names or stops, error))
            return error
        for name, reply in zip(request.names, found, strict=False):  # a twin has no name
            cache.store(name, reply, self.checkpoint.name)
            self.replies[name] = reply
            self.errors.pop(name, None)
        if self.checkpoint.room():
            self.checkpoint.add(request, found)
            self.checkpoint.save()
        return None


def answered_before(endpoint: Endpoint, role: str) -> str:
    """The name of the cache's note that this model has answered in this role."""
    return cache.key("answered", endpoint.address(), endpoint.model, role)
