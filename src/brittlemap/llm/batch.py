"""Many requests, a bounded number at a time, with each reply cached as it arrives."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from multiprocessing.pool import ThreadPool
from typing import Any

from brittlemap.core.endpoint import Endpoint
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import progress, say
from brittlemap.llm import cache
from brittlemap.llm.failures import RequestFailed, Unsent
from brittlemap.llm.server import Request, Server


class Batch:
    """What a role asks of a model. Making one sends nothing.

    `names` has the cache's name for each reply that is wanted, in order. The maker fills
    `requests` for those that are not in `replies`.
    """

    def __init__(self, endpoint: Endpoint, role: str, names: Sequence[str]) -> None:
        self.endpoint, self.role, self.names = endpoint, role, names
        self.replies = {name: found for name in set(names) if (found := cache.load(name))}
        self.requests: list[Request] = []
        self.errors: dict[str, Exception] = {}  # why each missing reply is missing

    def send(self) -> None:
        """Fill `replies`, or else `errors`, for each request."""
        title = f"{self.role} {self.endpoint.model}"
        if self.replies:
            wanted = len(set(self.names)) - len(self.replies)
            say(f"{title}: {len(self.replies):,} cached, {wanted:,} to request")
        if self.requests and (used := self._send_all()):
            uncounted = used["requests"] - used["counted"]
            say(
                f"{title}: {used['requests']:,} of {len(self.requests):,} requests answered; "
                f"{used['prompt_tokens']:,} tokens in, {used['completion_tokens']:,} out"
                + (f" (the server gave no count for {uncounted:,})" if uncounted else "")
            )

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

    def _send_all(self) -> Counter[str]:
        total: Counter[str] = Counter()
        try:
            server = Server(self.endpoint, self.role)
        except BrittlemapError as error:
            self.errors = {name: error for request in self.requests for name in request.names}
            return total
        cache.check_writable()
        # Threads, because a notebook already runs an event loop. This pool's are daemons, where
        # concurrent.futures would make Ctrl-C wait for a request that hangs.
        pool = ThreadPool(min(self.endpoint.concurrency, len(self.requests)))
        with pool, closing(server), progress(self.role, len(self.requests), "request") as bar:
            for used in pool.imap_unordered(partial(self._exchange, server), self.requests):
                if used and not total:
                    cache.store(answered_before(self.endpoint, self.role), {})
                total += used
                tokens = total["prompt_tokens"] + total["completion_tokens"]
                bar.set_postfix_str(f"{tokens:,} tokens", refresh=False)
                bar.update()
        return total

    def _exchange(self, server: Server, request: Request) -> Counter[str]:
        """Keep one request's replies or its error, and return what it used."""
        try:
            replies, payload = server.answer(request)
        except (RequestFailed, BrittlemapError) as error:
            self.errors.update(dict.fromkeys(request.names, error))
            return Counter()
        for name, reply in zip(request.names, replies, strict=True):
            cache.store(name, reply)
            self.replies[name] = reply
            self.errors.pop(name, None)
        return usage(payload)


def answered_before(endpoint: Endpoint, role: str) -> str:
    """The name of the cache's note that this model has answered in this role."""
    return cache.key("answered", endpoint.address(), endpoint.model, role)


def usage(reply: Mapping[str, Any]) -> Counter[str]:
    """The server's counts of tokens, if it gave any."""
    given = reply["usage"] if isinstance(reply.get("usage"), dict) else {}
    counts = Counter({kind: count for kind, count in given.items() if isinstance(count, int)})
    return counts + Counter(requests=1, counted=int("prompt_tokens" in counts))
