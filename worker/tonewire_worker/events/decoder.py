"""From a record's bytes to the event in them, whichever serializer wrote it."""

from codecs import BOM_UTF8
from collections.abc import Callable
from importlib.util import find_spec

from tonewire.errors import TonewireError
from tonewire_worker.config.events import RegistrySettings
from tonewire_worker.errors import BadData
from tonewire_worker.events import strict_json
from tonewire_worker.events.envelopes import is_connect_wrapper
from tonewire_worker.events.framing import SchemaId, unframed
from tonewire_worker.events.paths import Event, kind_of
from tonewire_worker.events.registry import Registry
from tonewire_worker.kafka.records import Record

# Room for the longest text twice over, as a change event has it, with every character escaped.
MAX_VALUE_BYTES = 8_000_000
_MAX_SCHEMAS = 10_000


def require_size(data: bytes) -> None:
    if len(data) > MAX_VALUE_BYTES:
        raise BadData("too_large", f"it is longer than {MAX_VALUE_BYTES:,} bytes")


class Decoder:
    def __init__(self, settings: RegistrySettings) -> None:
        self._registry = Registry(settings) if settings.schema_registry_url else None
        self._readers: dict[SchemaId, Callable[[bytes], bytes]] = {}
        if self._registry and not find_spec("fastavro"):
            raise TonewireError(
                '--schema-registry-url needs the `avro` extra. In the checkout, run: pip install ".[avro]"'
            )

    def event(self, record: Record, reason: str) -> tuple[Event | None, bytes | None]:
        """The event, or None for a tombstone. With it comes its JSON, unless that had more around it."""
        if record.value is None:
            return None, None
        require_size(record.value)
        schema_id, body = unframed(record, record.value, "value")
        written = self.as_json(schema_id, body)
        try:
            event = strict_json.parse(written)
        except BadData:
            if schema_id is None or self._registry or written.lstrip().startswith(b"{"):
                raise
            raise BadData(
                "malformed",
                "it has a schema registry's framing, and is not JSON. Avro needs --schema-registry-url",
            ) from None
        wrapped = is_connect_wrapper(event)
        if wrapped and (event := event["payload"]) is None:
            return None, None
        if not isinstance(event, dict):
            raise BadData(reason, f"it is {kind_of(event)}, not an object with fields")
        return event, None if wrapped else written

    @property
    def has_registry(self) -> bool:
        return self._registry is not None

    def as_json(self, schema_id: SchemaId | None, body: bytes) -> bytes:
        if schema_id is None or self._registry is None:
            return _without_mark(body)
        if schema_id not in self._readers:
            if len(self._readers) >= _MAX_SCHEMAS:
                self._readers.clear()
            self._readers[schema_id] = _reader(self._registry, schema_id)
        written = self._readers[schema_id](body)
        require_size(written)
        return written


def _without_mark(data: bytes) -> bytes:
    """.NET writes a byte order mark, which JSON lets a reader ignore, and forbids inside a document."""
    return data.removeprefix(BOM_UTF8)


def _reader(registry: Registry, schema_id: SchemaId) -> Callable[[bytes], bytes]:
    kind, texts = registry.schema(schema_id)
    if kind == "JSON":
        return _without_mark
    if kind == "AVRO":
        from tonewire_worker.events.avro import avro_reader

        return avro_reader(texts, str(schema_id))

    def refuse(_: bytes) -> bytes:
        raise BadData("malformed", f"the schema {schema_id} is {kind}, and only Avro and JSON are read")

    return refuse
