"""Notices the loss of a cluster's head."""

import socket
import time
from urllib.parse import urlsplit

from islands.core.errors import IslandsError

_CONNECT_SECONDS = 5.0
_CHECK_SECONDS = 1.0
# After a minute without its head, Ray ends the driver's process on the spot, and nothing more could be saved.
_LONGEST_ABSENCE_SECONDS = 30.0


def knock(address: str) -> str:
    """Open and close a connection, or raise an OSError. Returns this machine's address on that route."""
    parts = urlsplit(f"//{address}")
    with socket.create_connection((parts.hostname, parts.port or 0), _CONNECT_SECONDS) as connection:
        return str(connection.getsockname()[0])


class HeadWatch:
    def __init__(self, address: str, patience: float) -> None:
        self._address, self._patience = address, min(patience, _LONGEST_ABSENCE_SECONDS)
        self._seen = time.monotonic()

    def check(self) -> None:
        """Wait a while for a head that has gone, since Ray's own calls would wait for ever."""
        began = time.monotonic()
        while time.monotonic() - self._seen > _CHECK_SECONDS:
            try:
                knock(self._address)
                self._seen = time.monotonic()
            except OSError:
                if time.monotonic() - began > self._patience:
                    raise IslandsError(f"the Ray head at {self._address} is lost; start it again, and resume") from None
                time.sleep(_CHECK_SECONDS / 2)
