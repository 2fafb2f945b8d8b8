"""Asks a schema registry or a token endpoint for JSON."""

import base64
import ssl
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

import orjson

from tonewire_worker.errors import Misconfigured, Outage

if TYPE_CHECKING:
    import urllib3

_SECONDS = 5.0
_MAX_ANSWER_BYTES = 16 << 20


def checked_url(url: str) -> str:
    """Validates a setting that holds a URL."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or " " in url:
        raise ValueError("give a whole URL, such as https://example.com:8081")
    if "@" in parts.netloc:
        raise ValueError("leave the login out of the URL. It has settings of its own")
    return url


def trusting(ca_file: Path | None, flag: str) -> ssl.SSLContext:
    """Verifies certificates and host names, against the file's authorities or else the system's."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if ca_file is None:
            context.load_default_certs()
        else:
            context.load_verify_locations(ca_file)
    except ssl.SSLError:
        raise Misconfigured(
            f"{flag}: {ca_file} holds no PEM certificate. `keytool -list -rfc` converts a Java truststore."
        ) from None
    except OSError as error:
        raise Misconfigured(f"{flag}: cannot read {ca_file}: {error.strerror}.") from None
    return context


def ask(
    who: str, url: str, context: ssl.SSLContext, login: tuple[str, str] | None, form: bytes | None = None
) -> tuple[int, dict[str, Any]]:
    """The status, and the answer if it is a JSON object. No answer at all is an `Outage`."""
    import urllib3

    headers = {"Accept": "application/json", "User-Agent": "tonewire"}
    if login:
        # urllib3 drops this header when a redirect leads to another host.
        headers["Authorization"] = "Basic " + base64.b64encode(":".join(login).encode()).decode()
    if form:
        headers["Content-Type"] = "application/x-www-form-urlencoded"
    retries = urllib3.Retry(connect=False, read=False, other=0, redirect=5, respect_retry_after_header=False)
    try:
        with (
            _pool(url, context) as pool,
            pool.request(
                "POST" if form else "GET",
                url,
                form,
                headers=headers,
                timeout=_SECONDS,
                retries=retries,
                preload_content=False,
            ) as response,
        ):
            status, body = response.status, response.read(_MAX_ANSWER_BYTES)
    except urllib3.exceptions.HTTPError as error:
        raise Outage(f"cannot reach {who}: {getattr(error, 'reason', error)}") from None
    try:
        answer = orjson.loads(body)
    except orjson.JSONDecodeError:
        answer = None
    return status, answer if isinstance(answer, dict) else {}


def _pool(url: str, context: ssl.SSLContext) -> "urllib3.PoolManager":
    """Honours HTTPS_PROXY, HTTP_PROXY and NO_PROXY, which urllib3 leaves to its caller."""
    from urllib.request import getproxies, proxy_bypass

    import urllib3

    target = urlsplit(url)
    proxy = getproxies().get(target.scheme)
    if not proxy or proxy_bypass(target.netloc):
        return urllib3.PoolManager(ssl_context=context)
    parts = urllib3.util.parse_url(proxy if "://" in proxy else f"http://{proxy}")
    login = urllib3.make_headers(proxy_basic_auth=parts.auth and unquote(parts.auth))
    return urllib3.ProxyManager(parts._replace(auth=None).url, proxy_headers=login, ssl_context=context)
