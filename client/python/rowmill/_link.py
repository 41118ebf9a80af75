"""The socket to one daemon."""

from __future__ import annotations

from collections.abc import Iterator

import zmq

from ._errors import Error
from ._frames import decode
from ._messages import Message

_NOBLOCK, _EVENTS, _POLLIN = int(zmq.NOBLOCK), int(zmq.EVENTS), int(zmq.POLLIN)


class Link:
    def __init__(self, context: zmq.Context[zmq.Socket[bytes]], endpoint: str) -> None:
        self.lost = False
        self._held = b""
        self._socket = context.socket(zmq.DEALER)
        self._socket.linger = self._socket.sndhwm = self._socket.rcvhwm = 0
        self._socket.reconnect_ivl = 5
        self._socket.reconnect_ivl_max = 100
        self._disconnects = self._socket.get_monitor_socket(zmq.EVENT_DISCONNECTED)
        self._poller = zmq.Poller()
        self._poller.register(self._socket, _POLLIN)
        self._poller.register(self._disconnects, _POLLIN)
        self._socket.connect(endpoint)

    def close(self) -> None:
        if not self._socket.closed:
            # ZeroMQ's thread would block on an event that nothing is left to read.
            self._socket.disable_monitor()  # type: ignore[no-untyped-call, unused-ignore]
            self._disconnects.close(linger=0)
            self._socket.close()

    def send(self, frame: bytes) -> None:
        if not self.lost:
            self._socket.send(frame)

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
            yield message
            self._held = b""

    def sleep(self, milliseconds: int) -> bool:
        """Until a message or a disconnect. Returns False if the time ran out instead."""
        if self.lost:
            return True
        ready = self._poller.poll(0 if self._held else milliseconds)
        if ready and ready[-1][0] is self._disconnects:
            self.lost = True
        return bool(ready or self._held)

    def is_lost(self) -> bool:
        """Looks afresh."""
        self.sleep(0)
        return self.lost
