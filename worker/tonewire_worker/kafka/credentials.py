"""What a client shows to a secured cluster: its TLS context, and its tokens for OAUTHBEARER."""

import base64
import re
import ssl
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import quote_plus, urlencode

import orjson

from tonewire.environment import needs_extra
from tonewire_worker.config import web
from tonewire_worker.config.connection import ConnectionSettings
from tonewire_worker.config.security import SecuritySettings, read_secret, ways_to_give
from tonewire_worker.errors import Misconfigured, Outage

# The life of a token that states none, and how soon librdkafka looks at a token's file again.
_ASSUMED_SECONDS = 60.0
# The clients log in again at 80% of a token's life or later, and must be given a new one then.
_FRESH_SHARE = 0.5
_MSK_REGION = re.compile(r"\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com")


def tls_context(settings: SecuritySettings) -> ssl.SSLContext:
    """The TLS settings, for Python's own sockets."""
    context = web.trusting(settings.ssl_ca_file, "--ssl-ca-file")
    if settings.ssl_cert_file is None:
        return context
    encrypted = False

    def password() -> str:
        # Without this function, OpenSSL would ask on the terminal.
        nonlocal encrypted
        encrypted = True
        return read_secret(settings, "ssl_key_password") or ""

    try:
        context.load_cert_chain(settings.ssl_cert_file, settings.ssl_key_file, password)
    except ssl.SSLError as error:
        if error.reason == "KEY_VALUES_MISMATCH":
            problem = "the --ssl-key-file does not belong to the --ssl-cert-file"
        elif encrypted:
            problem = f"the private key needs its right password, in {ways_to_give('ssl_key_password')}"
        else:
            problem = "--ssl-cert-file and --ssl-key-file must hold a certificate and its private key, as PEM"
        raise Misconfigured(f"{problem}.") from None
    except OSError as error:
        raise Misconfigured(
            f"cannot read the --ssl-cert-file or the --ssl-key-file: {error.strerror}."
        ) from None
    return context


class AccessToken(NamedTuple):
    """A bearer token, when it expires in Unix seconds, and whom it names, if it says."""

    value: str
    expires: float
    subject: str | None

    def __repr__(self) -> str:
        return "Token(...)"


class TokenKeeper:
    """Keeps a valid token at hand: a given one, one from a token endpoint, or one signed for Amazon MSK."""

    def __init__(self, settings: ConnectionSettings, clock: Callable[[], float] = time.time) -> None:
        self._settings, self._clock = settings, clock
        self._lock = threading.Lock()
        self._kept: AccessToken | None = None
        self._fresh_until = 0.0

    def current(self) -> AccessToken:
        url, now = self._settings.oauth_token_url, self._clock()
        if url is None and self._settings.sasl_mechanism != "AWS_MSK_IAM":
            token = _token((read_secret(self._settings, "oauth_token") or "").strip(), now + _ASSUMED_SECONDS)
            if token.expires <= now:
                raise Misconfigured(f"the token in {ways_to_give('oauth_token')} has expired.")
            return token
        with self._lock:
            if self._kept is None or now >= self._fresh_until:
                try:
                    self._kept = self._fetch(url, now) if url else _signed_by_aws(self._settings)
                    self._fresh_until = now + (self._kept.expires - now) * _FRESH_SHARE
                except Outage:
                    if self._kept is None or now >= self._kept.expires:
                        raise
            return self._kept

    def _fetch(self, url: str, now: float) -> AccessToken:
        """The client credentials grant of RFC 6749."""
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


def _signed_by_aws(settings: ConnectionSettings) -> AccessToken:
    named = _MSK_REGION.search(",".join(settings.bootstrap_servers).lower())
    if not (region := settings.aws_region or (named and named[1])):
        raise Misconfigured("the --bootstrap-servers do not name their AWS region. Give --aws-region.")
    with needs_extra("aws", "--sasl-mechanism AWS_MSK_IAM"):
        from aws_msk_iam_sasl_signer import MSKAuthTokenProvider
        from botocore.exceptions import BotoCoreError, ClientError
    try:
        value, expires_ms = MSKAuthTokenProvider.generate_auth_token(region)
    except (AttributeError, ValueError):
        # The signer's errors when it finds no credentials, or empty ones.
        raise Misconfigured(
            "there are no AWS credentials. Give this process a role, AWS_PROFILE or AWS_ACCESS_KEY_ID."
        ) from None
    except (BotoCoreError, ClientError) as error:
        raise Misconfigured(f"cannot get AWS credentials: {error}") from None
    return AccessToken(value, expires_ms / 1000, None)


def _token(value: str, expires: float) -> AccessToken:
    """A JWT's claims are read for its life and its name. Checking them is the broker's job."""
    claims: Any
    try:
        claims = orjson.loads(base64.urlsafe_b64decode(value.split(".")[1] + "=="))
    except (IndexError, ValueError):
        claims = None
    if not isinstance(claims, dict):
        return AccessToken(value, expires, None)
    stated, subject = claims.get("exp"), claims.get("sub")
    if isinstance(stated, int | float):
        expires = min(expires, stated)
    return AccessToken(value, expires, subject if isinstance(subject, str) else None)
