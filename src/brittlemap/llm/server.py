"""One server, through the openai SDK: a request with its retries, and when to stop asking."""

import json
import threading
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import closing, suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

import httpx2
import tenacity

from brittlemap.core import network
from brittlemap.core.endpoint import MAX_TOKENS, Endpoint
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import warn
from brittlemap.llm import replies
from brittlemap.llm.cache import Entry, key
from brittlemap.llm.failures import Rejected, RequestFailed, Transient, Unsent, meaning, setting
from brittlemap.llm.secrets import Secrets

FIRST_WAIT, LONGEST_WAIT = 0.5, 30.0  # seconds
# With this many failures more than there are threads, and no success between, the server is down.
FAILURES_IN_A_ROW = 8
MOST_THINKING = 16 * MAX_TOKENS


class Request(NamedTuple):
    """`names` has the cache's name for each reply that it brings."""

    body: Mapping[str, Any]
    names: list[str]


class Server:
    """Made only when there is something to send, because it needs the key. Threads share it."""

    def __init__(self, endpoint: Endpoint, role: str) -> None:
        self.endpoint, self.role, self.url = endpoint, role, endpoint.shown_address()
        network.allow(network.Call.SERVER, f"The {role}, {endpoint.model},", self.url)
        self._secrets = Secrets(endpoint, role)
        self._stop = threading.Event()
        self.used: Counter[str] = Counter()  # tokens, and requests answered
        self._resume_at, self._in_a_row = 0.0, 0
        self._has_system_role, self._budget = True, MAX_TOKENS
        self._reported: set[int] = set()
        self._retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Transient),
            stop=tenacity.stop_after_attempt(endpoint.retries + 1),
            wait=tenacity.wait_exponential(FIRST_WAIT, LONGEST_WAIT)
            + tenacity.wait_random(0, FIRST_WAIT / 2),
            sleep=tenacity.sleep_using_event(self._stop),
            before_sleep=self._report,
            reraise=True,
        )

        import openai  # late, as it takes a second that a cached run need not spend

        self._client = openai.OpenAI(
            api_key=self._secrets.key or "none",  # without one, the SDK would read OPENAI_API_KEY
            base_url=endpoint.address(),
            timeout=endpoint.timeout,
            max_retries=0,  # the SDK retries an exhausted quota, and reads no delay in a body
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,
                trust_env=not network.is_local(self.url),
                event_hooks={"request": [self._secrets.set_headers]},
            ),
        )

    def close(self) -> None:
        self._stop.set()
        self._client.close()

    def listing(self) -> dict[str, Any]:
        """What the server's list of models says of this one's weights, which is often nothing."""
        import openai

        try:
            response = self._client.get("/models", cast_to=httpx2.Response)
            names = self.endpoint.model, f"{self.endpoint.model}:latest"
            entry = next(entry for entry in response.json()["data"] if entry["id"] in names)
            now = parsedate_to_datetime(response.headers["date"]).timestamp()
            # For `created`, many give the time of this very request.
            is_dated = abs(now - (entry.get("created") or now)) > 5
            kept = entry.keys() & {"root", "parent", "meta", "created" if is_dated else ""}
            return {name: key(entry[name]) for name in kept}
        except openai.APIConnectionError as error:
            raise self._unreachable(error) from None
        except (openai.APIError, ValueError, LookupError, TypeError, StopIteration):
            return {}

    def answer(self, request: Request) -> list[Entry]:
        """Send a chat or embeddings request, with retries."""
        try:
            found = self._adapting(dict(request.body), self._budget)
        except (RequestFailed, BrittlemapError) as error:
            self._in_a_row += not (isinstance(error, Rejected) and error.why)
            is_down = self._in_a_row >= self.endpoint.concurrency + FAILURES_IN_A_ROW
            if is_down or isinstance(error, BrittlemapError):
                self._stop.set()
            raise
        self._in_a_row = 0
        self.used["answered"] += 1
        return found

    def _adapting(self, body: dict[str, Any], budget: int) -> list[Entry]:
        """Suit a model that has no system role, or thinks for longer than the default allows."""
        field, has_system_role = self.endpoint.token_field, self._has_system_role
        may_grow = body.get(field) == MAX_TOKENS
        sent = body | ({field: budget} if may_grow else {})
        if not has_system_role:
            system, first, *rest = body["messages"]
            joined = f"{system['content']}\n\n{first['content']}"
            sent["messages"] = [first | {"content": joined}, *rest]
        try:
            found = self._in_turn(sent)
        except RequestFailed as failure:
            if failure.why == "system role" and has_system_role:
                self._has_system_role = False
                return self._adapting(body, budget)
            if failure.why == "thinking" and may_grow and budget < MOST_THINKING:
                with suppress(Rejected):  # the larger budget may not fit the context
                    return self._adapting(body, 4 * budget)
            raise
        self._budget = max(self._budget, budget)
        return found

    def _in_turn(self, body: Mapping[str, Any]) -> list[Entry]:
        """To wait under a rate limit while others are served is no failure: the tries renew."""
        while True:
            answered = self.used["answered"]
            try:
                return self._retrying(self._attempt, body)
            except Transient as failure:
                if failure.status not in (402, 429) or self.used["answered"] == answered:
                    raise

    def _report(self, state: tenacity.RetryCallState) -> None:
        failure = state.outcome and state.outcome.exception()
        if isinstance(failure, Transient) and failure.status not in self._reported:
            self._reported.add(failure.status)
            warn(f"{self.role}: {str(failure).rstrip('.')}. Trying again.")

    def _attempt(self, body: Mapping[str, Any]) -> list[Entry]:
        while (seconds := self._resume_at - time.monotonic()) > 0 and not self._stop.is_set():
            self._stop.wait(seconds)
        if self._stop.is_set():
            raise Unsent
        text = self._post(body)
        try:
            payload = json.loads(self._secrets.out_of_reply(text))
            found = replies.read(body, payload)
        except (ValueError, LookupError, TypeError, AttributeError):
            said = self._secrets.quoted(text)
            raise Transient(f"{self.url} sent an unusable reply: {said}") from None
        self.used.update(replies.usage(payload))
        if fault := replies.fault(body, found[0], self.role):
            raise fault
        return found

    def _post(self, body: Mapping[str, Any]) -> str:
        import openai

        path = "/chat/completions" if "messages" in body else "/embeddings"
        # A budget that has grown takes as much longer to spend.
        growth = (body.get(self.endpoint.token_field) or 0) / self.endpoint.max_tokens
        seconds = self.endpoint.timeout * max(1, growth)
        late = f"no reply in {seconds:g} s; see {setting(self.role, 'timeout')}"
        # The SDK's timeout is for each read, which a server that drips whitespace never meets.
        deadline = time.monotonic() + seconds
        content = bytearray()
        try:
            # `post` spares the CPU time in which the SDK's typed methods rebuild each body.
            response: Any = self._client.post(
                path, body=body, cast_to=httpx2.Response, stream=True, options={"timeout": seconds}
            )
            with closing(response):
                for chunk in response.iter_bytes():
                    if time.monotonic() > deadline:
                        raise Transient(late)
                    content += chunk
        except openai.APIStatusError as error:
            raise self._failure(error.response, error.body) from None
        except (openai.APITimeoutError, httpx2.TimeoutException):
            raise Transient(late) from None
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            raise self._unreachable(error) from None
        return content.decode(errors="replace")

    def _unreachable(self, error: Exception) -> Transient:
        cause = self._secrets.quoted(str(error.__cause__ or error))
        return Transient(f"the connection to {self.url} failed ({cause})")

    def _failure(self, response: httpx2.Response, body: object) -> Exception:
        message = body.get("message", body) if isinstance(body, dict) else body
        said = f"HTTP {response.status_code}: {self._secrets.quoted(str(message))}"
        failure = meaning(self.endpoint, self.role, response, str(body), said)
        if isinstance(failure, Transient) and failure.retry_after:  # it holds for every thread
            self._resume_at = max(self._resume_at, time.monotonic() + failure.retry_after)
        return failure
