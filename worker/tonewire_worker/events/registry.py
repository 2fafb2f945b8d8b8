"""Looks up schemas in a Confluent-compatible registry."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import quote

from tonewire_worker.config import web
from tonewire_worker.config.events import RegistrySettings
from tonewire_worker.config.secrets import read_secret, ways_to_give
from tonewire_worker.errors import BadData, Denied, Outage
from tonewire_worker.events.framing import SchemaId

_SCHEMA_NOT_FOUND = 40403
# Spares the registry a question for each record of a bad producer, and still notices a restored schema.
_MISSING_SECONDS = 10.0
_MAX_MISSING = 10_000


class Schema(NamedTuple):
    kind: str
    """AVRO, JSON or PROTOBUF."""
    texts: list[str]
    """The schemas that it refers to, each after those that it needs, and last the schema itself."""


class Registry:
    def __init__(self, settings: RegistrySettings, clock: Callable[[], float] = time.monotonic) -> None:
        self._settings, self._clock = settings, clock
        self._url = (settings.schema_registry_url or "").rstrip("/")
        self._name = f"the schema registry at {self._url}"
        self._context = web.trusting(settings.schema_registry_ca_file, "--schema-registry-ca-file")
        self._login()
        self._missing: dict[SchemaId, float] = {}

    def schema(self, schema_id: SchemaId) -> Schema:
        """Only the registry's own word that there is no such schema is `BadData`. All else is an `Outage`."""
        answer = None
        if self._missing.get(schema_id, 0.0) <= self._clock():
            answer = self._get(f"schemas/{'ids' if isinstance(schema_id, int) else 'guids'}/{schema_id}")
            if answer is None:
                if len(self._missing) >= _MAX_MISSING:
                    self._missing.clear()
                self._missing[schema_id] = self._clock() + _MISSING_SECONDS
        if answer is None:
            raise BadData("malformed", f"the registry has no schema {schema_id}. Check --schema-registry-url")
        kind = answer.get("schemaType") or "AVRO"
        return Schema(kind, self._texts(answer, set()) if kind == "AVRO" else [answer["schema"]])

    def _texts(self, answer: dict[str, Any], seen: set[str]) -> list[str]:
        texts = []
        for reference in answer.get("references") or ():
            path = f"subjects/{quote(reference['subject'], safe='')}/versions/{reference['version']}"
            if path not in seen:
                seen.add(path)
                # A version that was soft-deleted still serves the records written with it.
                if (referred := self._get(f"{path}?deleted=true")) is None:
                    raise Outage(f"{self._name} lacks {path}, which a schema refers to")
                texts += self._texts(referred, seen)
        return [*texts, answer["schema"]]

    def _login(self) -> tuple[str, str] | None:
        user = self._settings.schema_registry_username
        password = read_secret(self._settings, "schema_registry_password")
        return None if user is None else (user, password or "")

    def _get(self, path: str) -> dict[str, Any] | None:
        status, answer = web.ask(self._name, f"{self._url}/{path}", self._context, self._login())
        if status == 200 and isinstance(answer.get("schema"), str):
            return answer
        if status == 404 and answer.get("error_code") == _SCHEMA_NOT_FOUND:
            return None
        if status in (401, 403):
            raise Denied(
                f"{self._name} refuses this login (HTTP {status}). Check --schema-registry-username, and "
                f"{ways_to_give('schema_registry_password')}."
            )
        hint = "" if status >= 500 or status == 429 else ". Check --schema-registry-url"
        raise Outage(f"{self._name} gave no schema for /{path} (HTTP {status}){hint}")
