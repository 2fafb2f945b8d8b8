"""Reads Avro, Protobuf and JSON by the schemas in a Confluent-compatible registry."""

import re
import time
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any
from urllib.parse import quote, urlencode
from uuid import UUID

from tonewire.environment import MissingExtra, needs_extra
from tonewire_worker.config import web
from tonewire_worker.config.events import RegistrySettings
from tonewire_worker.config.security import read_secret, ways_to_give
from tonewire_worker.errors import BadData, Denied, Outage

SchemaId = int | UUID
ToJson = Callable[[bytes], bytes]
SchemaFiles = list[tuple[str, str]]
"""The name and text of each schema that one refers to, each after those that it needs. Its own is last."""

_SUBJECT_NOT_FOUND, _SCHEMA_NOT_FOUND = 40401, 40403
# Spares the registry a question for each record of a bad producer, and still notices a restored schema.
_MISSING_SECONDS = 10.0
_MAX_SCHEMAS = 10_000
_CONTEXT = re.compile(r":\.[^:]*:")


class Registry:
    """Fetches each schema once, when a record first names it.

    Only the registry's own word that there is no such schema is `BadData`. Any other failure is an `Outage`.
    """

    def __init__(self, settings: RegistrySettings, clock: Callable[[], float] = time.monotonic) -> None:
        self._settings, self._clock = settings, clock
        self._url = (settings.schema_registry_url or "").rstrip("/")
        self._name = f"the schema registry at {self._url}"
        self._tls = web.trusting(settings.schema_registry_ca_file, "--schema-registry-ca-file")
        self._readers: dict[tuple[SchemaId, str], ToJson] = {}
        self._missing_until: dict[tuple[SchemaId, str], float] = {}
        self._login()
        if not (find_spec("fastavro") or (find_spec("google") and find_spec("google.protobuf"))):
            raise MissingExtra(
                "--schema-registry-url needs the `avro` or the `protobuf` extra. "
                'In the checkout, run: pip install ".[avro]"'
            )

    def to_json(self, schema_id: SchemaId, subject: str, data: bytes) -> bytes:
        """The JSON of what follows a record's framing. An id may mean another schema for another subject."""
        key = schema_id, subject
        if (read := self._readers.get(key)) is None:
            if len(self._readers) + len(self._missing_until) >= _MAX_SCHEMAS:
                self._readers, self._missing_until = {}, {}
            if self._missing_until.get(key, 0.0) <= self._clock() and not (read := self._reader(*key)):
                self._missing_until[key] = self._clock() + _MISSING_SECONDS
            if read is None:
                problem = f"the registry has no schema {schema_id}. Check --schema-registry-url"
                raise BadData("malformed", problem)
            self._readers[key] = read
        return read(data)

    def _reader(self, schema_id: SchemaId, subject: str) -> ToJson | None:
        # Each context numbers its own schemas, and the registry picks the one that has the subject. A
        # producer may name its subjects after records instead of topics, which some registries then refuse.
        path = f"schemas/{'ids' if isinstance(schema_id, int) else 'guids'}/{schema_id}"
        for query in [{"subject": subject}, {}] if isinstance(schema_id, int) else [{}]:
            if answer := self._get(path, query):
                break
        else:
            return None
        kind, name = answer.get("schemaType") or "AVRO", str(schema_id)
        try:
            if kind == "JSON":
                return bytes
            if kind == "AVRO":
                with needs_extra("avro", "reading Avro"):
                    from tonewire_worker.events.avro import avro_reader
                return avro_reader(self._files(name, answer, {}, set()), name)
            if kind == "PROTOBUF":
                with needs_extra("protobuf", "reading Protobuf"):
                    from tonewire_worker.events.protobuf import protobuf_reader
                # The registry gives the compiled form of the .proto files, so no compiler is needed here.
                compiled = {"format": "serialized"}
                answer = self._get(path, query | compiled) or answer
                return protobuf_reader(self._files(name, answer, compiled, set()), name)
        except (BadData, MissingExtra) as error:
            return _refuser(str(error))
        return _refuser(f"the schema {name} is {kind}, and only Avro, Protobuf and JSON are read")

    def _files(self, name: str, answer: dict[str, Any], query: dict[str, str], seen: set[str]) -> SchemaFiles:
        files: SchemaFiles = []
        context = _CONTEXT.match(answer.get("subject") or "")
        for reference in answer.get("references") or ():
            subject = reference["subject"]
            if context and not _CONTEXT.match(subject):
                subject = context[0] + subject
            path = f"subjects/{quote(subject, safe='')}/versions/{reference['version']}"
            if path not in seen:
                seen.add(path)
                # A version that was soft-deleted still serves the records written with it.
                if (referred := self._get(path, query | {"deleted": "true"})) is None:
                    raise Outage(f"{self._name} lacks {path}, which a schema refers to")
                files += self._files(reference["name"], referred | {"subject": subject}, query, seen)
        return [*files, (name, answer["schema"])]

    def _login(self) -> tuple[str, str] | None:
        user = self._settings.schema_registry_username
        password = read_secret(self._settings, "schema_registry_password")
        return None if user is None else (user, password or "")

    def _get(self, path: str, query: dict[str, str]) -> dict[str, Any] | None:
        url = f"{self._url}/{path}?{urlencode(query)}".removesuffix("?")
        status, answer = web.ask(self._name, url, self._tls, self._login())
        if status == 200 and isinstance(answer.get("schema"), str):
            return answer
        if status == 404 and answer.get("error_code") in (_SUBJECT_NOT_FOUND, _SCHEMA_NOT_FOUND):
            return None
        # A login may have the right to the schema's own subject, and not to the one named after the topic.
        if status == 403 and "subject" in query:
            return None
        if status in (401, 403):
            raise Denied(
                f"{self._name} refuses this login (HTTP {status}). Check --schema-registry-username, and "
                f"{ways_to_give('schema_registry_password')}."
            )
        hint = "" if status >= 500 or status == 429 else ". Check --schema-registry-url"
        raise Outage(f"{self._name} gave no schema for /{path} (HTTP {status}){hint}")


def _refuser(problem: str) -> ToJson:
    def refuse(_: bytes) -> bytes:
        raise BadData("malformed", problem)

    return refuse
