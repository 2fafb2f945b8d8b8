"""Puts the desk together, and runs it: the web server, the follower and the digest, a thread each."""

import gc
import logging
import socket
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, closing
from typing import Any

from waitress.server import create_server

from tonewire.errors import TonewireError
from tonewire_worker.config.desk import DeskSettings
from tonewire_worker.config.events import EventSettings
from tonewire_worker.desk.database import Database
from tonewire_worker.desk.decisions import Sender
from tonewire_worker.desk.follower import Follower
from tonewire_worker.desk.rising import Rising
from tonewire_worker.desk.store import Store
from tonewire_worker.desk.web import make_app
from tonewire_worker.desk.web.access import read_token
from tonewire_worker.desk.web.visit import MAX_UPLOAD_BYTES, Desk
from tonewire_worker.kafka import make_client
from tonewire_worker.kafka.admin import Admin
from tonewire_worker.kafka.partitioning import partitions_of

# The settings that decide what is in the database. When one changes, it is built again.
_CONTENT_SETTINGS = {"feedback_topic", "desk_retention", "desk_max_reviews"} | {
    name for name in EventSettings.model_fields if not name.startswith("schema_registry")
}


def open_desk(settings: DeskSettings, stack: ExitStack) -> Desk:
    """Its parts, not yet running. The stack closes them."""
    built_with = settings.output + settings.model_dump_json(include=_CONTENT_SETTINGS, exclude_defaults=True)
    client, file = make_client(settings), Database(settings.database, built_with)
    store = stack.enter_context(
        closing(Store(file, settings.desk_retention.total_seconds(), settings.desk_max_reviews))
    )
    follower = Follower(settings, store, stack.enter_context(Admin(settings)), client)
    sender = stack.enter_context(closing(Sender(settings, store, follower, client)))
    rising = stack.enter_context(closing(Rising(file.path, follower)))
    return Desk(settings, file.path, follower, sender, rising)


def serve(settings: DeskSettings, stop: threading.Event, announce: Callable[[str], None]) -> None:
    """Returns once `stop` is set. A bug in any of the threads is raised here."""
    read_token(settings)
    # A page waits this long for the interpreter after each query, while the follower is busy.
    sys.setswitchinterval(0.001)
    # It warns whenever a request has to wait for a thread.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(settings.desk_host, settings.desk_port))
        desk = open_desk(settings, stack)
        options: dict[str, Any] = {"sockets": [listener], "max_request_body_size": 2 * MAX_UPLOAD_BYTES}
        options["threads"] = 8
        server = create_server(make_app(desk), **options)
        failure = Future[None]()
        _start("web", server.run, stop, failure)
        _start("follower", lambda: desk.follower.run(stop), stop, failure)
        _start("digest", lambda: desk.rising.run(stop), stop, failure)
        _start("warm-up", _warm_up, stop, failure)
        host, port = listener.getsockname()[:2]
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        announce(f"http://{f'[{host}]' if ':' in host else host}:{port}/")
        # Python runs a signal's handler only between waits, if another thread was given the signal.
        while not stop.wait(0.5):
            pass
    if failure.done():
        failure.result()


def _warm_up() -> None:
    """Loads the producer's compiled code now, so that the first decision is as quick as the rest."""
    partitions_of([b"key"], 1)
    # Each batch makes thousands of objects, and the collector would go through all the modules' every time.
    gc.freeze()


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (")[0]
        raise TonewireError(f"cannot serve on {host}:{port}: {cause}. See --host and --port.") from None


def _start(name: str, work: Callable[[], None], stop: threading.Event, failure: Future[None]) -> None:
    """The thread is a daemon, so that a stop does not wait for a call to Kafka to time out."""

    def run() -> None:
        try:
            work()
        except Exception as error:  # noqa: BLE001 - `serve` raises it
            if not stop.is_set():
                failure.set_exception(error)
            stop.set()

    threading.Thread(target=run, name=name, daemon=True).start()
