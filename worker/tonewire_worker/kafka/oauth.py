"""Tokens for OAUTHBEARER: given ready, or fetched with the client credentials grant of RFC 6749."""

import base64
import re
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import quote_plus, urlencode

import orjson

from tonewire_worker.config import web
from tonewire_worker.config.security import SecuritySettings, read_secret, ways_to_give
from tonewire_worker.errors import Misconfigured, Outage

# The life of a token that states none, and how soon librdkafka looks at a token's file again.
_ASSUMED_SECONDS = 60.0
# The clients log in again at 80% of a token's life or later, and must be given a new one then.
_FRESH_SHARE = 0.5


class Token(NamedTuple):
    value: str
    expires: float
    subject: str | None

    def __repr__(self) -> str:
        return "Token(...)"


class Tokens:
    def __init__(self, settings: SecuritySettings, clock: Callable[[], float] = time.time) -> None:
        self._settings, self._clock = settings, clock
        self._lock = threading.Lock()
        self._kept: Token | None = None
        self._fresh_until = 0.0

    def current(self) -> Token:
        url, now = self._settings.oauth_token_url, self._clock()
        if url is None:
            token = _token((read_secret(self._settings, "oauth_token") or "").strip(), now + _ASSUMED_SECONDS)
            if token.expires <= now:
                raise Misconfigured(f"the token in {ways_to_give('oauth_token')} has expired.")
            return token
        with self._lock:
            if self._kept is None or now >= self._fresh_until:
                try:
                    self._kept = self._fetch(url, now)
                    self._fresh_until = now + (self._kept.expires - now) * _FRESH_SHARE
                except Outage:
                    if self._kept is None or now >= self._kept.expires:
                        raise
            return self._kept

    def _fetch(self, url: str, now: float) -> Token:
        settings, who = self._settings, f"the token endpoint {url.partition('?')[0]}"
        secret = read_secret(settings, "oauth_client_secret") or ""
        login = quote_plus(settings.oauth_client_id or ""), quote_plus(secret)
        form = {"grant_type": "client_credentials"} | (
            {"scope": settings.oauth_scope} if settings.oauth_scope else {}
        )
        context = web.trusting(settings.oauth_ca_file, "--oauth-ca-file")
        status, answer = web.ask(who, url, context, login, urlencode(form).encode())
        if status == 200 and isinstance(value := answer.get("access_token"), str):
            life = str(answer.get("expires_in"))
            return _token(value, now + (int(life) if life.isdecimal() else _ASSUMED_SECONDS))
        if status >= 500 or status == 429:
            raise Outage(f"{who} gave no token (HTTP {status})")
        # Only the standard's short code is repeated. The rest of an answer may quote the request.
        code = re.fullmatch(
            r"(?:invalid|unauthorized|unsupported|access)_[a-z_]{1,20}", str(answer.get("error"))
        )
        raise Misconfigured(
            f"{who} gave no token (HTTP {status}{f', {code[0]}' if code else ''}). Check --oauth-token-url, "
            f"--oauth-client-id, --oauth-scope, and {ways_to_give('oauth_client_secret')}."
        )


def _token(value: str, expires: float) -> Token:
    """A JWT's claims are read for its life and its name. Checking them is the broker's job."""
    claims: Any
    try:
        claims = orjson.loads(base64.urlsafe_b64decode(value.split(".")[1] + "=="))
    except (IndexError, ValueError):
        claims = None
    if not isinstance(claims, dict):
        return Token(value, expires, None)
    stated, subject = claims.get("exp"), claims.get("sub")
    if isinstance(stated, int | float):
        expires = min(expires, stated)
    return Token(value, expires, subject if isinstance(subject, str) else None)
