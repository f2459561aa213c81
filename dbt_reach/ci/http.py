"""The one place where a CI step makes a request."""

import time
from collections.abc import Iterator
from typing import Any, TypeVar

import httpx
import msgspec

from dbt_reach import __version__
from dbt_reach.core.errors import ReachError

T = TypeVar("T")

_TIMEOUT_SECONDS = 20
_ATTEMPTS = 3
_LONGEST_WAIT_SECONDS = 120
_UNSTATED_RATE_LIMIT_SECONDS = 60  # what GitHub asks for
_PAGE_SIZE = 100
_MAX_PAGES = 500
_ADVICE = {
    401: " Check the token.",
    403: " Check the token's permissions.",
    404: " Check the address, and that the token can see it.",
}


class DeliveryError(ReachError):
    """Its text never holds a token or a URL: a webhook's URL is a secret."""


def client(transport: httpx.BaseTransport | None = None) -> httpx.Client:
    return httpx.Client(
        transport=transport, timeout=_TIMEOUT_SECONDS, headers={"User-Agent": f"dbt-reach/{__version__}"}
    )


def request(client: httpx.Client, method: str, url: str, token: str | None, **options: Any) -> httpx.Response:
    headers = {"Authorization": f"Bearer {token.strip()}"} if token else {}
    for attempts_left in reversed(range(_ATTEMPTS)):
        try:
            response = client.request(method, url.strip(), headers=headers, **options)
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise DeliveryError(f"the request failed ({type(error).__name__}). Check the address and token.") from None
        # A POST that met a server error may have gone through, and a second would post twice.
        is_transient = _is_rate_limit(response) or (response.is_server_error and method != "POST")
        wait = _seconds_to_wait(response)
        if not (is_transient and attempts_left and wait <= _LONGEST_WAIT_SECONDS):
            break
        time.sleep(wait)
    if _is_rate_limit(response):
        raise DeliveryError(f"the host's rate limit was reached. Try again in {wait:,.0f} seconds.")
    if not response.is_success:
        status = response.status_code
        raise DeliveryError(
            f"the answer was {status} {httpx.codes.get_reason_phrase(status)}.{_ADVICE.get(status, '')}"
        )
    return response


def _is_rate_limit(response: httpx.Response) -> bool:
    """GitHub answers 403 both for a rate limit and for a missing permission."""
    if response.status_code != 403:
        return response.status_code == 429
    is_used_up = response.headers.get("X-RateLimit-Remaining") == "0"
    return is_used_up or "Retry-After" in response.headers or "rate limit" in response.text.lower()


def _seconds_to_wait(response: httpx.Response) -> float:
    after, reset = response.headers.get("Retry-After", ""), response.headers.get("X-RateLimit-Reset", "")
    if after.isdecimal():
        return int(after)
    if response.headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
        return max(int(reset) - time.time(), 1)
    return _UNSTATED_RATE_LIMIT_SECONDS if response.status_code == 403 else 1


def decode(response: httpx.Response, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(response.content, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise DeliveryError("the answer was not what this API gives. Check the address.") from None


def listing(client: httpx.Client, url: str, token: str, shape: type[list[T]]) -> Iterator[T]:
    """The items of every page of a GitHub or GitLab list."""
    for page in range(1, _MAX_PAGES + 1):
        response = request(client, "GET", url, token, params={"per_page": _PAGE_SIZE, "page": page})
        items = decode(response, shape)
        yield from items
        # GitLab drops what the token may not see after it has cut the page, so a short page is not the last.
        if "X-Next-Page" in response.headers:
            has_more = bool(response.headers["X-Next-Page"])
        else:
            has_more = "next" in response.links or len(items) >= _PAGE_SIZE
        if not has_more:
            return
    raise DeliveryError(f"the list goes on past {_MAX_PAGES} pages. Check the address.")
