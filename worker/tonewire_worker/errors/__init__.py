"""The worker's kinds of failure. Any other exception is a bug, and stops the process.

Bad settings are `tonewire.errors.TonewireError`.
"""

from tonewire.errors import TonewireError


class BadData(Exception):
    """One record can never be read. It goes to the dead-letter topic, and the stream moves on.

    `reason` is one of a fixed few, because it labels a metric. `detail` never quotes the record.
    """

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason
        self.detail = detail


class Fault(Exception):
    """The settings may be right, but the surroundings fail: no broker answers, or a program is missing."""


class Outage(Fault):
    """A fault that waiting can cure. A running worker commits nothing, backs off and tries again."""


class Denied(Outage):
    """The cluster refuses this login something. Someone else has to grant it."""


class TopicRefused(Denied):
    """The cluster will not create a topic with these settings, though it may with others."""


class NoTransactions(Outage):
    """A producer could not get its transactional id. The broker may lack transactions, or refuse them."""


class NoSuchTopic(TonewireError):
    """The broker that was asked knows no topic of that name."""


class Misconfigured(TonewireError, Outage):
    """A login or a certificate is wrong. At the start, that is a bad setting.

    A running worker waits, as for any outage, because secrets and certificates are rotated under it.
    """
