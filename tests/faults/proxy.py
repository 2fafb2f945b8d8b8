"""A loopback TCP proxy in front of one broker, which can cut, stall and slow its connections."""

import socket
import struct
import threading
import time
from contextlib import suppress

from tonewire_worker.dev.broker import free_port

# Request types, from the Kafka protocol guide.
PRODUCE, END_TXN, TXN_OFFSET_COMMIT = 0, 26, 28


class Proxy:
    def __init__(self):
        self.broker_port = free_port()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.flowing = threading.Event()
        self.flowing.set()
        self.delay = 0.0
        self.trap = None
        """A function of a request's type and client id. What it returns is done to that connection:
        "cut before" the broker gets the request, "cut after", or "mute" to lose every answer from then on."""
        self._sockets = set()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._hang_up(self._listener)
        self.flowing.set()
        self.cut()

    def cut(self):
        self._hang_up(*self._sockets.copy())

    def _hang_up(self, *sockets):
        for each in sockets:
            self._sockets.discard(each)
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                try:
                    broker = socket.create_connection(("127.0.0.1", self.broker_port))
                except OSError:
                    client.close()
                    continue
                self._sockets |= {client, broker}
                fate = {}
                for each, pump in ((client, self._requests), (broker, self._answers)):
                    with suppress(OSError):
                        each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(
                        target=self._pump, args=(pump, client, broker, fate), daemon=True
                    ).start()

    def _pump(self, pump, client, broker, fate):
        # A cut can end a read in the middle of a request.
        with suppress(OSError, struct.error, ValueError):
            pump(client, broker, fate)
        self._hang_up(client, broker)

    def _hold(self):
        self.flowing.wait()
        if self.delay:
            time.sleep(self.delay)

    def _requests(self, client, broker, fate):
        while size := client.recv(4, socket.MSG_WAITALL):
            request = client.recv(*struct.unpack(">i", size), socket.MSG_WAITALL)
            kind, _, _, length = struct.unpack_from(">hhih", request)
            if (trap := self.trap) and (action := trap(kind, request[10 : 10 + length].decode())):
                fate["action"] = action
                if action == "cut before":
                    return
            self._hold()
            broker.sendall(size + request)

    def _answers(self, client, broker, fate):
        while data := broker.recv(1 << 18):
            if fate.get("action") == "cut after":
                return
            self._hold()
            if fate.get("action") != "mute":
                client.sendall(data)
