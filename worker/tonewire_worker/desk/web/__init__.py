"""The Flask app: a module for each page, and here what they share and what a person sees of an error."""

import sqlite3
import time
from contextlib import ExitStack

from flask import Flask, g, render_template, request
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException

from tonewire.errors import TonewireError
from tonewire.evaluation.confusion import name_of, percent
from tonewire_worker.desk import filters
from tonewire_worker.desk.database import is_damage, reading
from tonewire_worker.desk.web import audit, display, models, reviews, spreadsheets, today
from tonewire_worker.desk.web.access import Access
from tonewire_worker.desk.web.visit import MAX_UPLOAD_BYTES, Desk, Visit
from tonewire_worker.errors import Misconfigured, Outage

_WITHOUT_DATABASE = ("static", "health", "sign_in", "status", None)
_PLAINER = {
    404: "There is no such page.",
    413: f"That file is over {MAX_UPLOAD_BYTES // 10**6} MB. Keep only its columns of ids and labels.",
    500: "Something went wrong in the desk itself. Its log says where.",
}

Answer = tuple[str, int]


def make_app(desk: Desk) -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_UPLOAD_BYTES
    app.jinja_options = {"undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters |= {
        "count": "{:,}".format,
        "percent": percent,
        "tone": display.tone,
        "label_name": display.label_name,
        "duration": display.duration_words,
        # An error's message is written to follow a colon.
        "sentence": lambda text: text[:1].upper() + text[1:],
    }
    app.jinja_env.globals |= {"desk": desk, "display": display, "names": filters, "name_of": name_of}
    app.jinja_env.globals |= {"reviews_url": filters.reviews_url, "zip": zip}
    app.context_processor(lambda: {"visit": g.get("visit")})
    Access(app, desk.settings)

    @app.before_request
    def begin_visit() -> None:
        if request.endpoint not in _WITHOUT_DATABASE:
            g.stack = ExitStack()
            zone = display.zone_named(request.cookies.get("tonewire_zone"))
            g.visit = Visit(desk, g.stack.enter_context(reading(desk.path)), time.time(), zone)

    @app.teardown_request
    def end_visit(_: BaseException | None) -> None:
        g.pop("stack", ExitStack()).close()

    @app.get("/healthz")
    def health() -> str:
        return "ok\n"

    @app.get("/status")
    def status() -> str:
        return render_template("status.html")

    for page in (today, reviews, spreadsheets, audit, models):
        app.register_blueprint(page.pages)
    _explain_errors(app, desk)
    # Compiling a template takes longer than the rest of its page.
    for name in app.jinja_env.list_templates():
        app.jinja_env.get_template(name)
    return app


def _explain_errors(app: Flask, desk: Desk) -> None:
    def problem(message: str, status: int, is_passing: bool = False) -> Answer:
        return render_template("problem.html", message=message, is_passing=is_passing), status

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> Answer:
        return problem(_PLAINER.get(error.code or 500) or str(error.description), error.code or 500)

    @app.errorhandler(TonewireError)
    def bad_input(error: TonewireError) -> Answer:
        return problem(str(error), 400)

    @app.errorhandler(Misconfigured)
    @app.errorhandler(Outage)
    def not_saved(error: Outage) -> Answer:
        return problem(f"Not saved: {error}", 503)

    @app.errorhandler(sqlite3.DatabaseError)
    def rebuilding(error: sqlite3.DatabaseError) -> Answer:
        if not is_damage(error):
            raise error
        desk.follower.is_damaged |= error.sqlite_errorcode != sqlite3.SQLITE_CANTOPEN
        return problem("The desk's database was lost. It is being built again from Kafka.", 503, True)
