"""One server, through the openai SDK: a request with its retries, and when to stop asking."""

import json
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import httpx2
import tenacity

from brittlemap.core import network
from brittlemap.core.endpoint import Endpoint
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import warn
from brittlemap.llm.cache import Entry
from brittlemap.llm.failures import Rejected, RequestFailed, Transient, Unsent, meaning, setting
from brittlemap.llm.secrets import Secrets

FIRST_WAIT, LONGEST_WAIT = 0.5, 30.0  # seconds
# With this many failures more than there are threads, and no success between, the server is down.
FAILURES_IN_A_ROW = 8
Answer = tuple[list[Entry], dict[str, Any]]  # the replies, and the JSON that they came in


@dataclass(frozen=True)
class Request:
    """`read` turns the server's JSON into a reply for each name, and raises if it cannot."""

    body: Mapping[str, Any]
    names: Sequence[str]
    read: Callable[[Any], list[Entry]]


class Server:
    """Made only when there is something to send, because it needs the key. Threads share it."""

    def __init__(self, endpoint: Endpoint, role: str) -> None:
        self.endpoint, self.role, self.url = endpoint, role, endpoint.shown_address()
        network.allow(network.Call.SERVER, f"The {role}, {endpoint.model},", self.url)
        self._secrets = Secrets(endpoint, role)
        self._stop = threading.Event()
        self._resume_at, self._answered, self._in_a_row = 0.0, 0, 0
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

    def answer(self, request: Request) -> Answer:
        """Send a chat or embeddings request, with retries."""
        try:
            result = self._in_turn(request)
        except (RequestFailed, BrittlemapError) as error:
            if not isinstance(error, Rejected) or error.why == "invalid":
                self._in_a_row += 1
            is_down = self._in_a_row >= self.endpoint.concurrency + FAILURES_IN_A_ROW
            if is_down or isinstance(error, BrittlemapError):
                self._stop.set()
            raise
        self._answered, self._in_a_row = self._answered + 1, 0
        return result

    def _in_turn(self, request: Request) -> Answer:
        """To wait under a rate limit while others are served is no failure: the tries renew."""
        while True:
            answered = self._answered
            try:
                return self._retrying(self._attempt, request)
            except Transient as failure:
                if failure.status not in (402, 429) or self._answered == answered:
                    raise

    def _report(self, state: tenacity.RetryCallState) -> None:
        failure = state.outcome and state.outcome.exception()
        if isinstance(failure, Transient) and failure.status not in self._reported:
            self._reported.add(failure.status)
            warn(f"{self.role}: {str(failure).rstrip('.')}. Trying again.")

    def _attempt(self, request: Request) -> Answer:
        while (seconds := self._resume_at - time.monotonic()) > 0 and not self._stop.is_set():
            self._stop.wait(seconds)
        if self._stop.is_set():
            raise Unsent
        text = self._post(request.body)
        try:
            payload = json.loads(self._secrets.out_of_reply(text))
            return request.read(payload), payload
        except (ValueError, LookupError, TypeError, AttributeError):
            said = self._secrets.quoted(text)
            raise Transient(f"{self.url} sent an unusable reply: {said}") from None

    def _post(self, body: Mapping[str, Any]) -> str:
        import openai

        path = "/chat/completions" if "messages" in body else "/embeddings"
        late = f"no reply in {self.endpoint.timeout:g} s; see {setting(self.role, 'timeout')}"
        # The SDK's timeout is for each read, which a server that drips whitespace never meets.
        deadline = time.monotonic() + self.endpoint.timeout
        content = bytearray()
        try:
            # `post` spares the CPU time in which the SDK's typed methods rebuild each body.
            response: Any = self._client.post(path, body=body, cast_to=httpx2.Response, stream=True)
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
            cause = self._secrets.quoted(str(error.__cause__ or error))
            raise Transient(f"the connection to {self.url} failed ({cause})") from None
        return content.decode(errors="replace")

    def _failure(self, response: httpx2.Response, body: object) -> Exception:
        message = body.get("message", body) if isinstance(body, dict) else body
        said = f"HTTP {response.status_code}: {self._secrets.quoted(str(message))}"
        failure = meaning(self.endpoint, self.role, response, str(body), said)
        if isinstance(failure, Transient) and failure.retry_after:  # it holds for every thread
            self._resume_at = max(self._resume_at, time.monotonic() + failure.retry_after)
        return failure
