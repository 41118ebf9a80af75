"""The nodes of a store that is reached over TCP: those that were named, and those that they tell of."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable
from pathlib import Path

import zmq

from . import _messages as wire
from ._errors import DeniedError, Error, InvalidError, UnavailableError, error_of
from ._frames import encode
from ._link import Ending, Keys, Link

_HEAD_START_SECONDS = 0.3
_GREETING_SECONDS = 4.0
_GLANCE_MILLISECONDS = 50
_MAX_KEY_FILE_BYTES = 4096
_KEY = rb"[-0-9A-Za-z.:+=^!/*?&<>()\[\]{}@%$#]{40}"


def read_keys(path: Path) -> Keys:
    try:
        with path.open("rb") as file:
            if os.fstat(file.fileno()).st_mode & 0o077:
                raise DeniedError(f"others have access to the key file {path}; run: chmod 600 {path}")
            found = dict(re.findall(rb"(?m)^(\w+)-key (%s)\s*$" % _KEY, file.read(_MAX_KEY_FILE_BYTES)))
        return Keys(zmq.curve_public(found[b"secret"]), found[b"secret"], found[b"server"])
    except OSError as cause:
        raise Error(f"cannot read the key file: {cause}") from cause
    except (KeyError, zmq.ZMQError):
        raise InvalidError(
            f"{path} is not a key file; `rowmill keygen` and `rowmill grant` write those"
        ) from None


def checked_addresses(joined: str) -> list[str]:
    addresses = [address.strip() for address in joined.split(",")]
    for address in addresses:
        parts = re.fullmatch(r"tcp://.+:(\d{1,5})", address)
        if not parts or not 0 < int(parts[1]) < 2**16:
            raise InvalidError(f"a node's address is tcp://HOST:PORT, not {address!r}")
    return addresses


class Nodes:
    def __init__(self, addresses: Iterable[str], key_file: Path) -> None:
        self.addresses = list(dict.fromkeys(addresses))
        self._current = ""
        self.is_cluster = False
        self._key_file = key_file
        self._keys = read_keys(key_file)
        self._has_been_reached = False

    def reach(self, context: zmq.Context[zmq.Socket[bytes]], client: int, request_id: int) -> Link:
        """A link with a session on it, to whichever node answers first.

        They are dialled in turn, starting after the last one that was used, and a slow one does not hold up
        the next. Uses `request_id` and the one after it.
        """
        after = self.addresses.index(self._current) + 1 if self._current else 0
        self.addresses = self.addresses[after:] + self.addresses[:after]
        attempts: dict[Link, float] = {}  # with when each began
        failures: dict[str, Error] = {}
        try:
            while True:
                dialled = {*failures, *(link.endpoint for link in attempts)}
                address = next((one for one in self.addresses if one not in dialled), None)
                if address and time.monotonic() >= max(attempts.values(), default=-1) + _HEAD_START_SECONDS:
                    link = Link(context, address, self._keys)
                    attempts[link] = time.monotonic()
                    # In this order, so that a node which is shutting down still tells of the others.
                    link.send(encode(request_id, wire.ListAddresses()))
                    link.send(encode(request_id + 1, wire.Hello(client)))
                if not attempts:
                    break
                Link.sleep_on(list(attempts), _GLANCE_MILLISECONDS)
                for link, began in list(attempts.items()):
                    try:
                        if self._hear(link, began):
                            self._current = link.endpoint
                            del attempts[link]
                            return link
                    except Error as failure:
                        failures[link.endpoint] = failure
                        del attempts[link]
                        link.close()
        finally:
            for link in attempts:
                link.close()
        kind = (
            DeniedError
            if any(isinstance(one, DeniedError) for one in failures.values())
            else UnavailableError
        )
        raise kind(
            "cannot connect to " + "; nor to ".join(f"{node}: {why}" for node, why in failures.items())
        )

    def learn(self, known: wire.Addresses) -> None:
        self.is_cluster = bool(known.nodes)
        self.addresses = list(dict.fromkeys(self.addresses + known.nodes))

    def _hear(self, link: Link, began: float) -> bool:
        """True once the node has opened the session. Raises why it will not."""
        for _, message in link.received():
            self._has_been_reached = True
            if isinstance(message, wire.Done):
                return True
            if isinstance(message, wire.Failure):
                raise error_of(message.code, message.message)
            if isinstance(message, wire.Addresses):
                self.learn(message)
        if link.lost:
            raise self._explain(link.ending)
        if time.monotonic() >= began + _GREETING_SECONDS:
            raise UnavailableError("it does not answer")
        return False

    def _explain(self, ending: Ending) -> Error:
        if ending is Ending.DENIED:
            return DeniedError(
                f"access denied: the key in {self._key_file} is unknown or has been revoked; "
                "an administrator makes one with `rowmill grant`"
            )
        # A node that dies also ends a handshake, so that proves nothing once the keys are known to fit.
        if ending is Ending.UNANSWERED and not self._has_been_reached:
            return DeniedError(
                f"access denied: it refused the handshake, so the keys in {self._key_file} are another "
                "store's, or it is no rowmill node"
            )
        return UnavailableError(
            "no connection could be made" if ending is Ending.UNREACHED else "the connection broke"
        )
