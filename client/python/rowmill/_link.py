"""The socket to one daemon."""

from __future__ import annotations

import itertools
import sys
import time
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

import zmq

from ._errors import Error, InvalidError
from ._frames import decode, encode
from ._messages import Message, Probe

_NOBLOCK, _EVENTS, _POLLIN = int(zmq.NOBLOCK), int(zmq.EVENTS), int(zmq.POLLIN)
_QUIET_SECONDS_BEFORE_PROBE = 1.0

_watchers = itertools.count()


class Keys(NamedTuple):
    public: bytes
    secret: bytes
    server: bytes


class Ending(Enum):
    """How a connection over TCP has ended, by the last event before that."""

    UNREACHED = 0
    UNANSWERED = int(zmq.EVENT_CONNECTED)
    DENIED = int(zmq.EVENT_HANDSHAKE_FAILED_AUTH)
    BROKEN = int(zmq.EVENT_HANDSHAKE_SUCCEEDED)


_ENDS = int(zmq.EVENT_DISCONNECTED)
_ENDS_OVER_TCP = _ENDS | int(zmq.EVENT_CONNECT_RETRIED)


class Link:
    """With `keys`, it is one connection over TCP. Otherwise ZeroMQ dials until something listens."""

    def __init__(
        self, context: zmq.Context[zmq.Socket[bytes]], endpoint: str, keys: Keys | None = None
    ) -> None:
        self.endpoint = endpoint
        self.lost = False
        self.ending = Ending.UNREACHED
        self._held = b""
        self._quiet_since: float | None = None
        self._has_probed = False
        self._socket = socket = context.socket(zmq.DEALER)
        socket.linger = socket.sndhwm = socket.rcvhwm = 0
        if keys:
            socket.curve_publickey, socket.curve_secretkey, socket.curve_serverkey = keys
            socket.ipv6 = endpoint.startswith("tcp://[")
            socket.tcp_keepalive = 1
            socket.tcp_keepalive_idle = socket.tcp_keepalive_intvl = 10
            socket.tcp_keepalive_cnt = 3
            # With reconnection off, ZeroMQ would not report a name that it cannot resolve.
            socket.reconnect_ivl = 2**30
        else:
            socket.reconnect_ivl = 5
            socket.reconnect_ivl_max = 100
        kinds = _ENDS_OVER_TCP + sum(one.value for one in Ending) if keys else _ENDS
        # The default address is named after a descriptor, which may be reused before the address is free.
        self._events = socket.get_monitor_socket(kinds, f"inproc://events-{next(_watchers)}")
        self._poller = zmq.Poller()
        self._poller.register(socket, _POLLIN)
        self._poller.register(self._events, _POLLIN)
        try:
            socket.connect(endpoint)
        except zmq.ZMQError as cause:
            self.close()
            raise InvalidError(f"cannot connect to {endpoint}: {cause}") from cause

    def close(self) -> None:
        if not self._socket.closed:
            # ZeroMQ's thread would block on an event that nothing is left to read.
            self._socket.disable_monitor()  # type: ignore[no-untyped-call, unused-ignore]
            self._events.close(linger=0)
            self._socket.close()

    def send(self, frame: bytes) -> None:
        if not self.lost:
            try:
                self._socket.send(frame, _NOBLOCK)
            except zmq.Again:
                return  # It has been refused, which its events tell.

    def received(self) -> Iterator[tuple[int, Message]]:
        """The messages that have come. If Ctrl-C interrupts the handling of one, it comes again."""
        while self._held or (not self._socket.closed and self._socket.get(_EVENTS) & _POLLIN):  # type: ignore[operator]
            if not self._held:
                try:
                    self._held = self._socket.recv(_NOBLOCK)
                except BaseException:
                    # That may have cost an answer, which only a new link can ask for again.
                    self.lost = True
                    raise
            try:
                message = decode(self._held)
            except Error:
                self.lost, self._held = True, b""
                raise
            self._quiet_since, self._has_probed = None, False
            yield message
            self._held = b""

    def sleep(self, milliseconds: int) -> bool:
        """Until a message or a disconnect. Returns False if the time ran out instead."""
        if self.lost:
            return True
        ready = self._poller.poll(0 if self._held else milliseconds)
        if ready and ready[-1][0] is self._events:
            self._read_events()
        return bool(ready or self._held)

    @staticmethod
    def sleep_on(links: list[Link], milliseconds: int) -> None:
        poller = zmq.Poller()
        for link in links:
            poller.register(link._socket, _POLLIN)
            poller.register(link._events, _POLLIN)
        poller.poll(milliseconds)
        for link in links:
            link.sleep(0)

    def _read_events(self) -> None:
        self.lost = True  # It stays so if Ctrl-C costs an event.
        while self._events.get(_EVENTS) & _POLLIN:  # type: ignore[operator]
            event = int.from_bytes(self._events.recv_multipart()[0][:2], sys.byteorder)
            if event & _ENDS_OVER_TCP:
                return
            self.ending = Ending(event)
        self.lost = False

    def is_silent(self, patience: float) -> bool:
        """For a caller that has waited for answers in vain. It probes a daemon that has been quiet for a
        second, and returns True once that has gone unanswered for `patience` seconds."""
        now = time.monotonic()
        if self._quiet_since is None:
            self._quiet_since = now
        if self._has_probed:
            return now >= self._quiet_since + patience
        if now >= self._quiet_since + _QUIET_SECONDS_BEFORE_PROBE:
            self.send(encode(0, Probe()))
            self._quiet_since, self._has_probed = now, True
        return False

    def is_lost(self) -> bool:
        """Looks afresh."""
        self.sleep(0)
        return self.lost
