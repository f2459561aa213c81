"""The one place where sending makes a request."""

import time
from typing import Any, TypeVar

import httpx
import msgspec

from dbt_reach import __version__
from dbt_reach.core.errors import ReachError

T = TypeVar("T")

_TIMEOUT_SECONDS = 20
_ATTEMPTS = 3
_LONGEST_WAIT_SECONDS = 30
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
        is_transient = response.status_code == 429 or (response.is_server_error and method != "POST")
        if not (is_transient and attempts_left):
            break
        wait = response.headers.get("Retry-After", "")
        time.sleep(min(int(wait) if wait.isdecimal() else 1, _LONGEST_WAIT_SECONDS))
    if not response.is_success:
        status = response.status_code
        raise DeliveryError(
            f"the answer was {status} {httpx.codes.get_reason_phrase(status)}.{_ADVICE.get(status, '')}"
        )
    return response


def decode(response: httpx.Response, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(response.content, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise DeliveryError("the answer was not what this API gives. Check the address.") from None
