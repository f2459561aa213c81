"""Makes every request to Metabase. No other module holds a credential."""

import re
import ssl
import threading
import time
from collections.abc import Callable, Container
from contextlib import closing, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Self, TypeVar

import httpx
import msgspec

from dbt_reach import __version__
from dbt_reach.core.errors import ReachError
from dbt_reach.core.escape import terminal
from dbt_reach.files.store import MAX_BYTES, shown
from dbt_reach.metabase.extract_settings import Credentials, Settings
from dbt_reach.metabase.salvage import salvage

T = TypeVar("T")

ATTEMPTS = 5
LONGEST_WAIT = 60.0
UNAVAILABLE = (402, 403, 404)
"""A paid feature, no permission, or no such thing."""
_SLOW_ATTEMPTS = 2  # Metabase goes on working at a request that was given up
_REDIRECTS = 5
_BUSY = (408, 429, 502, 503, 504)
_LONGEST_DETAIL = 300
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_ADVICE = {
    401: "Metabase refused the credentials. Check the API key, or the username and password.",
    403: "Use a key of the Administrators group, and check any proxy in front of Metabase.",
    404: "Check that --metabase-url is the address of Metabase's home page, with any sub-path.",
}


class RefusedError(ReachError):
    """Metabase understood the request and turned it down."""

    def __init__(self, message: str, status: int, detail: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.detail = detail
        """Metabase's own words, on one line. They may quote SQL or data."""


class NoAnswerError(ReachError):
    """Every attempt met a server error, a time-out or a dropped connection. A write may still have been made."""

    def __init__(self, message: str, is_outage: bool) -> None:
        super().__init__(message)
        self.is_outage = is_outage
        """False when the fault may lie with the one thing that was asked for."""


class UnexpectedReplyError(ReachError):
    """The reply is JSON of another shape."""


class _PassingError(Exception):
    """A failure that another attempt may not meet."""

    def __init__(self, what: str, wait: float | None = None, is_outage: bool = True) -> None:
        super().__init__(what)
        self.wait, self.is_outage = wait, is_outage


class _TooSlowError(_PassingError):
    def __init__(self) -> None:
        super().__init__("no whole reply within --timeout", is_outage=False)


class _Session(msgspec.Struct):
    id: str


class Client:
    def __init__(
        self,
        settings: Settings,
        credentials: Credentials,
        transport: httpx.BaseTransport | None = None,
        sleep: Callable[[float], object] | None = None,
    ) -> None:
        url = _address(settings.url)
        self.base_url = shown(str(url)).rstrip("/")
        self.misread: set[str] = set()
        """What was left out because it could not be had, or was not understood."""
        self.forbidden: set[str] = set()
        """What was left out because this key may not read it."""
        self._credentials = credentials
        self._timeout = settings.timeout
        self._stopped = threading.Event()
        self._sleep = sleep or self._stopped.wait
        self._http = httpx.Client(
            base_url=url,
            headers=_headers(credentials),
            timeout=httpx.Timeout(settings.timeout, connect=min(settings.timeout, 15)),
            # Loading the authorities is slow. Plain HTTP needs none, and no redirect leaves the origin.
            verify=_trusted(settings.ca_bundle)
            if url.scheme == "https" or settings.ca_bundle
            else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            transport=transport,
        )

    def __enter__(self) -> Self:
        if not self._credentials.api_key:
            login = {"username": self._credentials.username, "password": self._credentials.password}
            self._http.headers["X-Metabase-Session"] = self._request("POST", "session", _Session, login).id
        return self

    def __exit__(self, *_: object) -> None:
        if not self._credentials.api_key:
            with suppress(httpx.HTTPError):  # the session expires by itself
                self._http.delete("api/session", timeout=5)
        self._http.close()

    def stop(self) -> None:
        """Ends the retries of other threads, once the run has failed."""
        self._stopped.set()

    def get(self, path: str, shape: type[T]) -> T:
        return self._request("GET", path, shape)

    def find(self, path: str, shape: type[T], absent: Container[int] = UNAVAILABLE) -> T | None:
        try:
            return self.get(path, shape)
        except RefusedError as error:
            if error.status in absent:
                return None
            raise

    def optional(self, what: str, path: str, shape: type[T]) -> T | None:
        """For something whose loss must not cost the whole run. Unless it does not exist, the loss is recorded."""
        try:
            return self.find(path, shape, absent=(402, 404))
        except ReachError as error:
            if not concerns_one_thing(error):
                raise
            is_forbidden = isinstance(error, RefusedError) and error.status == 403
            (self.forbidden if is_forbidden else self.misread).add(what)
            return None

    def post(self, path: str, body: Any, shape: type[T]) -> T:
        """For a request that is safe to repeat. A 500 is a refusal here: Metabase gives it for a faulty query."""
        return self._request("POST", path, shape, body)

    def put(self, path: str, body: Any) -> None:
        """Tried once, since a repeat could overwrite what someone saved in between."""
        self._request("PUT", path, msgspec.Raw, body, attempts=1)

    def _request(self, method: str, path: str, shape: type[T], body: Any = None, attempts: int = ATTEMPTS) -> T:
        place = f"{self.base_url}/api/{path}"

        def lose(key: str) -> None:
            self.misread.add(f"{key} in /api/{path.partition('?')[0]}")

        for attempt in range(1, attempts + 1):
            try:
                response, content = self._send(self._http.build_request(method, f"api/{path}", json=body), place)
                _check(response, content, place, sends_content=method != "GET" and path != "session")
                return _decode(content, shape, place, lose)
            except _PassingError as error:
                problem = error
            is_last = attempt == attempts or (isinstance(problem, _TooSlowError) and attempt >= _SLOW_ATTEMPTS)
            if is_last or self._stopped.is_set():
                break
            self._sleep(min(2**attempt / 4 if problem.wait is None else problem.wait, LONGEST_WAIT))
        repeats = f", {attempt} times in a row" if attempt > 1 else ""
        raise NoAnswerError(
            f"{place}: {problem}{repeats}. Check that Metabase is up, and try again.", problem.is_outage
        )

    def _send(self, request: httpx.Request, place: str) -> tuple[httpx.Response, bytearray]:
        deadline = time.monotonic() + self._timeout  # httpx times each read, so a trickle would never end
        for _ in range(_REDIRECTS):
            try:
                with closing(self._http.send(request, stream=True)) as response:
                    body = bytearray()  # grown in place, since joining the chunks would hold a large reply twice
                    for chunk in response.iter_bytes():
                        body += chunk
                        if time.monotonic() > deadline:
                            raise _TooSlowError
                        if len(body) > MAX_BYTES:
                            raise ReachError(
                                f"{place}: the reply is over {MAX_BYTES // 2**20:,} MB. Check --metabase-url."
                            )
            except httpx.RequestError as error:
                raise _failure(error, place) from None
            if response.next_request is None:
                return response, body
            request = response.next_request
            # httpx would forward our own headers, and so the key, to any host.
            if _origin(request.url) != _origin(self._http.base_url):
                raise ReachError(
                    f"{place}: redirects to {_origin(request.url)}, where no credential was sent. If that is Metabase, "
                    "give it as --metabase-url; if it is a sign-in page, pass the proxy's token with --header."
                )
        raise ReachError(f"{place}: redirects in a loop. Check --metabase-url and any proxy in front of Metabase.")


def concerns_one_thing(error: ReachError) -> bool:
    """False when other requests would fail too: an outage, a sign-in page, refused credentials."""
    if isinstance(error, RefusedError):
        return error.status != 401
    if isinstance(error, NoAnswerError):
        return not error.is_outage
    return isinstance(error, UnexpectedReplyError)


def reason_of(error: ReachError) -> str:
    """Why one request failed, in Metabase's words if it gave any. An error that concerns more is raised again."""
    if not concerns_one_thing(error):
        raise error
    return error.detail if isinstance(error, RefusedError) and error.detail else str(error)


def _check(response: httpx.Response, body: bytearray, place: str, sends_content: bool) -> None:
    status = response.status_code
    answer = f"answered {status} {httpx.codes.get_reason_phrase(status)}".strip()
    if status in _BUSY or (response.is_server_error and not sends_content):
        raise _PassingError(answer, _retry_after(response), is_outage=status not in (500, 504))
    if not response.is_success:
        detail = _detail(body) if sends_content else ""
        advice = _ADVICE.get(status) or detail or _ADVICE[404]
        raise RefusedError(f"{place}: {answer}. {advice}", status, detail)
    if body[:100].lstrip().startswith(b"<"):
        raise ReachError(
            f"{place}: answered with a web page, not JSON. Check --metabase-url; if a sign-in proxy stands in front "
            "of Metabase, pass its token with --header."
        )


def _detail(body: bytearray) -> str:
    """The sentence in an error reply, which is JSON or plain text."""
    text = body.decode(errors="replace")
    with suppress(msgspec.DecodeError, RecursionError):
        reply = msgspec.json.decode(text)
        if isinstance(reply, dict):
            text = str(reply.get("message") or reply.get("error") or reply.get("errors") or "")
    return "" if text.lstrip().startswith("<") else terminal(text[:_LONGEST_DETAIL])


def _decode(body: bytearray, shape: type[T], place: str, lose: Callable[[str], None]) -> T:
    if not body and shape is msgspec.Raw:  # a write needs no reply
        body = bytearray(b"null")
    try:
        with suppress(msgspec.ValidationError):
            return msgspec.json.decode(body, type=shape)
        salvaged: T = salvage(msgspec.json.decode(body), shape, lose)
        return salvaged
    except (msgspec.ValidationError, UnicodeDecodeError, RecursionError) as error:
        raise UnexpectedReplyError(
            f"{place}: not a reply of Metabase 0.49 or later ({error}). Check --metabase-url."
        ) from None
    except msgspec.DecodeError:
        raise _PassingError("the reply was cut short or is not JSON") from None


def _failure(error: httpx.RequestError, place: str) -> Exception:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return ReachError(f"{place}: its TLS certificate is not trusted. Pass your authority's file as --ca-bundle.")
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
        return _PassingError(f"could not connect ({error})")
    if isinstance(error, httpx.TimeoutException):
        return _TooSlowError()
    return _PassingError("the connection was dropped")


def _retry_after(response: httpx.Response) -> float | None:
    value: str = response.headers.get("Retry-After", "")
    if value.isdecimal():
        return float(value)
    try:
        return max((parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds(), 0)
    except (ValueError, TypeError):
        return None


def _origin(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


def _address(text: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        url = httpx.URL(text.strip())
        if url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16:
            return url.copy_with(query=None, fragment=None)
    raise ReachError("--metabase-url is not a web address. Give one such as https://metabase.example.com.")


def _headers(credentials: Credentials) -> dict[str, str]:
    if not (credentials.api_key or (credentials.username and credentials.password)):
        raise ReachError(
            "no credentials for Metabase. Set METABASE_API_KEY, or both METABASE_USERNAME and METABASE_PASSWORD."
        )
    headers = {"User-Agent": f"dbt-reach/{__version__}", "Accept": "application/json", **credentials.headers}
    if credentials.api_key:
        headers["X-API-Key"] = credentials.api_key
    headers = {name.strip(): value.strip() for name, value in headers.items()}
    # The HTTP library would refuse these too, but with the secret in its message.
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise ReachError("a --header has no valid name. Write it as 'Name: value'.")
        if not (value.isascii() and value.isprintable()):
            raise ReachError(
                f"the value for the {name} header has a line break or a non-ASCII character. Copy it again."
            )
    return headers


def _trusted(ca_bundle: str | None) -> ssl.SSLContext | bool:
    try:
        return ssl.create_default_context(cafile=ca_bundle) if ca_bundle else True
    except OSError as error:
        raise ReachError(f"{ca_bundle}: not a readable CA bundle ({error.strerror}). Give a PEM file.") from None
