"""The settings of `tonewire desk`, beside those that it shares with the worker."""

import hashlib
import ipaddress
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, SecretStr, model_validator

from tonewire.environment import cache_folder
from tonewire_worker.config.deployment import StreamSettings
from tonewire_worker.config.options import Duration, Flag, Words
from tonewire_worker.config.security import is_given, ways_to_give


def is_loopback(host: str) -> bool:
    """
    >>> [is_loopback(host) for host in ("localhost", "127.0.0.1", "::1", "0.0.0.0", "desk.example.org")]
    [True, True, True, False, False]
    """
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class DeskSettings(StreamSettings):
    """Where the desk listens, who may use it, and how much it keeps."""

    desk_port: Annotated[int, Field(ge=0, le=65535), Flag("N", name="port")] = 8765
    """The port to serve on. 0 takes any free one."""

    desk_host: Annotated[str, Field(min_length=1), Flag("ADDRESS", name="host")] = "127.0.0.1"
    """The address to serve on. Any but loopback needs a token."""

    desk_allowed_host: Annotated[Words, Flag("NAME", name="allowed-host")] = ()
    """A name that people reach the desk by, such as that of a proxy. It needs a token."""

    desk_token: SecretStr | None = None
    """What people sign in with: at least 16 characters."""

    desk_token_file: Path | None = None
    """A file that holds it instead."""

    desk_database: Annotated[Path | None, Flag("FILE", name="database")] = None
    """The SQLite file, which is built again from Kafka if it is lost. Default: one in ~/.cache/tonewire."""

    desk_retention: Annotated[Duration, Flag("DURATION", name="retention")] = timedelta(days=30)
    """How long a review is kept, from its own time."""

    desk_max_reviews: Annotated[int, Field(ge=1, le=10**9), Flag("N", name="max-reviews")] = 1_000_000
    """Beyond this many, the oldest reviews go."""

    @model_validator(mode="after")
    def _others_need_a_token(self) -> Self:
        if not is_given(self, "desk_token") and (self.desk_allowed_host or not is_loopback(self.desk_host)):
            flag = "--allowed-host" if self.desk_allowed_host else f"--host {self.desk_host}"
            raise ValueError(
                f"{flag} would show customers' reviews to anyone who can reach it. "
                f"Give a token in {ways_to_give('desk_token')}."
            )
        return self

    @property
    def database(self) -> Path:
        stream = hashlib.sha256(repr((self.bootstrap_servers, self.output)).encode()).hexdigest()[:12]
        return self.desk_database or cache_folder() / f"desk-{stream}.db"
