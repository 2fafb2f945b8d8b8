"""Who may see the desk: checks of the Host and Origin headers, the token, and the browser's own limits."""

import hmac
import ipaddress
from urllib.parse import urlencode, urlsplit

from flask import Flask, abort, redirect, render_template, request
from werkzeug.wrappers import Response

from tonewire_worker.config.desk import DeskSettings, is_loopback
from tonewire_worker.config.security import read_secret
from tonewire_worker.errors import Misconfigured

SHORTEST_TOKEN = 16
_COOKIE = "tonewire_desk"
_COOKIE_SECONDS = 30 * 86_400
_OPEN_ENDPOINTS = ("static", "health", "sign_in")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def read_token(settings: DeskSettings) -> str | None:
    token = read_secret(settings, "desk_token")
    if token is not None and len(token) < SHORTEST_TOKEN:
        raise Misconfigured(
            f"the desk's token must have at least {SHORTEST_TOKEN} characters. "
            "`openssl rand -hex 16` makes one."
        )
    return token


def local_path(target: str | None) -> str:
    """Where to go next, if that is on this site.

    >>> [local_path(target) for target in ("/reviews?q=late", "//example.org", "/\\\\example.org", None)]
    ['/reviews?q=late', '/', '/', '/']
    """
    is_local = target and target.isprintable() and target[0] == "/" and target[1:2] not in ("/", "\\")
    return target if target and is_local else "/"


def _signature(token: str) -> str:
    """What the cookie holds, so that the token itself is not stored in the browser."""
    return hmac.new(token.encode(errors="replace"), b"signed in to the desk", "sha256").hexdigest()


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _split(url: str) -> tuple[str, str]:
    """The host's name, and the same with its port."""
    try:
        parts = urlsplit(url.lower())
    except ValueError:
        return "", ""
    return parts.hostname or "", parts.netloc


class Access:
    """Guards every request of the app."""

    def __init__(self, app: Flask, settings: DeskSettings) -> None:
        self._settings = settings
        self._proxies = {
            _split(name if "//" in name else f"//{name}")[0] for name in settings.desk_allowed_host
        }
        app.before_request(self._check)
        app.after_request(self._add_headers)
        app.add_url_rule("/sign-in", "sign_in", self._sign_in, methods=["POST"])

    def _check(self) -> Response | tuple[str, int] | None:
        try:
            token = read_token(self._settings)
        except Misconfigured as error:
            abort(Response(f"Nobody can sign in: {error}\n", 503))
        name, host = _split(f"//{request.headers.get('Host', '')}")
        # Another site can point a name of its own at this address, but it cannot be an address.
        is_known = name in self._proxies or name == self._settings.desk_host.lower() or _is_address(name)
        if not (is_loopback(name) or (token and is_known)):
            abort(Response("The desk does not answer to this name. See --allowed-host.\n", 421))
        if request.method not in ("GET", "HEAD"):
            origin_name, origin = _split(request.headers.get("Origin", ""))
            if origin != host and not (origin_name and origin_name in self._proxies):
                abort(Response("The desk takes changes only from its own pages.\n", 403))
        if token is None or request.endpoint in _OPEN_ENDPOINTS:
            return None
        rest = urlencode([pair for pair in request.args.items(multi=True) if pair[0] != "token"])
        here = f"{request.path}?{rest}".removesuffix("?") if request.method == "GET" else "/"
        if "token" in request.args:
            return self._admit(request.args["token"], token, here)
        if hmac.compare_digest(request.cookies.get(_COOKIE, "").encode(), _signature(token).encode()):
            return None
        return render_template("sign_in.html", back=here, is_wrong=False), 401

    def _sign_in(self) -> Response | tuple[str, int]:
        token, back = read_token(self._settings), request.form.get("back", "/")
        return self._admit(request.form.get("token", ""), token, back) if token else redirect("/", 303)

    def _admit(self, given: str, token: str, back: str) -> Response | tuple[str, int]:
        if not hmac.compare_digest(_signature(given.strip()), _signature(token.strip())):
            return render_template("sign_in.html", back=back, is_wrong=True), 401
        response = redirect(local_path(back), 303)
        is_https = request.headers.get("Origin", "").startswith("https:")
        response.set_cookie(
            _COOKIE, _signature(token), _COOKIE_SECONDS, secure=is_https, httponly=True, samesite="Lax"
        )
        return response

    @staticmethod
    def _add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        if request.endpoint != "static":
            response.headers["Cache-Control"] = "no-store"
        return response
