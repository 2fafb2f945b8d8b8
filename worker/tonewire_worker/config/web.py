"""Asks a schema registry or a token endpoint for JSON."""

import base64
import ssl
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit
from urllib.request import HTTPSHandler, Request, build_opener

import orjson

from tonewire_worker.errors import Misconfigured, Outage

_SECONDS = 5.0
_MAX_ANSWER_BYTES = 16 << 20


def checked_url(url: str) -> str:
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
    request = Request(url, form, {"Accept": "application/json", "User-Agent": "tonewire"})
    if login:
        # A redirect must not carry the login to another host.
        credentials = base64.b64encode(":".join(login).encode()).decode()
        request.add_unredirected_header("Authorization", f"Basic {credentials}")
    try:
        try:
            response = build_opener(HTTPSHandler(context=context)).open(request, timeout=_SECONDS)
        except HTTPError as refusal:
            response = refusal
        with response:
            status, body = response.status, response.read(_MAX_ANSWER_BYTES)
    except (OSError, HTTPException) as error:
        cause = error.reason if isinstance(error, URLError) else error
        raise Outage(f"cannot reach {who}: {cause}") from None
    try:
        answer = orjson.loads(body)
    except orjson.JSONDecodeError:
        answer = None
    return status, answer if isinstance(answer, dict) else {}
