"""Sends requests, and sends them again where a failure may pass."""

import ssl
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, TypeVar
from urllib.parse import quote

import httpx
import orjson
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_before_delay, wait_random_exponential

from stencil_client.errors import ClientError, ServiceError, UnreachableError

T = TypeVar("T")

_PASSING = (429, 502, 503, 504)
_CONNECT_SECONDS = 10
_backoff = wait_random_exponential(multiplier=0.5, max=5)


def path_of(*parts: str) -> str:
    # Dots too, since `.` and `..` would be taken for steps in the path.
    return "".join(f"/{quote(part, safe='').replace('.', '%2E')}" for part in parts)


def as_json(value: Any) -> bytes:
    def as_list(item: Any) -> Any:
        if not hasattr(item, "tolist"):
            raise TypeError
        return item.tolist()

    try:
        return orjson.dumps(value, default=as_list, option=orjson.OPT_SERIALIZE_NUMPY)
    except TypeError as error:
        raise ClientError(f"The request cannot be written as JSON. {error}. Give text, numbers and lists.") from None


class Transport:
    def __init__(self, url: str, api_key: str | None, timeout: float, retry_seconds: float) -> None:
        if api_key and not (api_key.isascii() and api_key.isprintable()):
            raise ClientError("The API key holds a character that no header can carry. Copy it again.")
        base = httpx.URL()
        with suppress(httpx.InvalidURL):
            base = httpx.URL(url)
        if base.scheme not in ("http", "https") or not base.host:
            raise ClientError("The service's URL must look like http://host:8000 or https://host.")
        self.url = str(base.copy_with(userinfo=b""))
        self._retry_seconds = retry_seconds
        self._http = httpx.Client(
            base_url=base,
            headers={"Authorization": f"Bearer {api_key.strip()}"} if api_key else {},
            timeout=httpx.Timeout(timeout, connect=_CONNECT_SECONDS),
            trust_env=base.host not in ("127.0.0.1", "localhost", "::1"),  # a proxy cannot reach this machine's own
            verify=base.scheme == "https" or trusting_nothing(),
        )

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, **params: Any) -> Any:
        return self.send("GET", path, params)

    def ask(self, path: str, **fields: Any) -> Any:
        """A POST that changes nothing, or nothing more the second time."""
        return self.send("POST", path, content=as_json(without_none(fields)))

    def create(self, path: str, **options: Any) -> Any:
        """A POST under a key of its own, so that sending it again makes nothing twice."""
        return self.send("POST", path, headers={"Idempotency-Key": uuid.uuid4().hex}, **options)

    def delete(self, path: str, **params: Any) -> None:
        tries = 0

        def attempt() -> None:
            nonlocal tries
            tries += 1
            response = self._http.delete(path, params=without_none(params))
            if response.status_code != 404 or tries == 1:  # an earlier try may have done it
                _require_success(response)

        self._retried(attempt)

    def send(self, method: str, path: str, params: dict[str, Any] | None = None, **options: Any) -> Any:
        def attempt() -> Any:
            if hasattr(options.get("content"), "seek"):
                options["content"].seek(0)
            response = _require_success(self._http.request(method, path, params=without_none(params or {}), **options))
            try:
                return orjson.loads(response.content)
            except orjson.JSONDecodeError:
                raise ServiceError(f"{self.url} did not answer in JSON. Check that it is a Stencil service.") from None

        return self._retried(attempt)

    def download(self, path: str, file: IO[bytes], **params: Any) -> None:
        def attempt() -> None:
            file.seek(0)
            file.truncate()
            with self._http.stream("GET", path, params=without_none(params)) as response:
                file.writelines(_require_success(response).iter_bytes())

        self._retried(attempt)

    def _retried(self, attempt: Callable[[], T]) -> T:
        stop = stop_before_delay(self._retry_seconds)
        try:
            return Retrying(retry=retry_if_exception(_may_pass), wait=_pause, stop=stop, reraise=True)(attempt)
        except httpx.RequestError as error:
            cause = str(error).rstrip(".") or type(error).__name__
            raise UnreachableError(f"No answer from {self.url}: {cause}. Check that the service is up.") from error


def trusting_nothing() -> ssl.SSLContext:
    """For plain HTTP. Otherwise httpx reads every root certificate, which takes longer than a request."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def without_none(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}


def _require_success(response: httpx.Response) -> httpx.Response:
    if response.is_success:
        return response
    message = f"The service answered {response.status_code} {response.reason_phrase}."
    with suppress(orjson.JSONDecodeError, KeyError, TypeError):
        message = str(orjson.loads(response.read())["detail"])
    wait = response.headers.get("Retry-After", "")
    raise ServiceError(message, response.status_code, int(wait) if wait.isdecimal() else 0)


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, httpx.TransportError) or (isinstance(error, ServiceError) and error.status in _PASSING)


def _pause(state: RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    return max(_backoff(state), error.retry_after if isinstance(error, ServiceError) else 0)
