"""A session with a store's daemon, which carries on with the next daemon if that one goes away."""

from __future__ import annotations

import os
import secrets
import threading
import time
from collections import deque
from contextlib import suppress
from typing import Any, Callable, Generic, TypeVar

import zmq

from . import _messages as wire
from ._errors import Error, ErrorCode, InvalidError, UnavailableError, UncertainError, error_of
from ._folder import StoreFolder
from ._frames import decode, encode
from ._link import Link
from ._messages import Recovery, Reply

# A request may be what ends each daemon.
_MOST_RESENDS = 8
# Other clients can use up a daemon before its starter has greeted it, but not this often.
_MOST_STARTS = 50
# A region knows this many of a client's latest requests, and so can tell a retry of any of them.
_MOST_WRITES_IN_FLIGHT = 1024
# How long a waiting thread keeps the socket from the others.
_TURN_MILLISECONDS = 20
_GLANCE_MILLISECONDS = 2
_SENT_AGAIN = (Recovery.WRITE, Recovery.REPEAT)

CLOSED = "the store has been closed"

_Result = TypeVar("_Result")


def error_from(failure: wire.Failure) -> Error:
    doubt = "it is uncertain whether the write took effect: " if failure.code == ErrorCode.UNCERTAIN else ""
    return error_of(failure.code, doubt + failure.message)


class Pending(Generic[Reply]):
    """A request in flight."""

    __slots__ = ("answer", "frame", "id", "news", "recovery", "resends")

    def __init__(self, request_id: int, recovery: Recovery, frame: bytes) -> None:
        self.id = request_id
        self.recovery = recovery
        self.frame = frame
        self.resends = 0
        self.news: Any = None  # the latest message of progress
        self.answer: Any = None  # a Reply or an Error

    def result(self) -> Reply:
        if isinstance(self.answer, Error):
            raise self.answer
        reply: Reply = self.answer
        return reply


class Connection:
    """Threads take turns at the socket, and whichever has it hands out the answers to all."""

    def __init__(self, folder: StoreFolder) -> None:
        self._folder = folder
        self._client = secrets.randbits(63) + 1
        self._process = os.getpid()
        self._context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
        self._link = Link(self._context, folder.endpoint)
        self._last_id = 0
        self._unanswered: dict[int, Pending[Any]] = {}
        self._unwanted_scanners: deque[int] = deque()
        self._turn = threading.RLock()
        self._busy = False
        self._closed = False
        try:
            self._join()
        except BaseException:
            self._release()
            raise

    @property
    def inherited(self) -> bool:
        """Whether it is a forked child's copy, which must not be touched."""
        return self._process != os.getpid()

    def check_usable(self) -> None:
        if self.inherited:
            raise InvalidError("a scan or batch that was begun before a fork belongs to the parent")
        if self._closed:
            raise InvalidError(CLOSED)

    def send(self, request: wire.Request[Reply]) -> Pending[Reply]:
        return self._in_turn(self._send, request)

    def wait(
        self,
        pending: Pending[Reply],
        progress: Callable[[Any], object] | None = None,
        *,
        until: Callable[[], bool] | None = None,
    ) -> bool:
        """Returns True once there is an answer, or False if `until` holds first."""
        told = None
        while pending.answer is None:
            if until and until():
                return False
            if not self._in_turn(self._advance, pending):
                time.sleep(0.0005)  # A lock is not fair, and another thread may be waiting.
            if progress and pending.news is not told:
                told = pending.news
                progress(told)
        return True

    def call(self, request: wire.Request[Reply], progress: Callable[[Any], object] | None = None) -> Reply:
        pending = self.send(request)
        try:
            self.wait(pending, progress)
        except BaseException:
            self.abandon(pending)
            raise
        return pending.result()

    def abandon(self, pending: Pending[Any], scanner: int = 0) -> None:
        """Drops the answer, and frees any scanner. Never blocks or raises, so a finalizer may call it."""
        # A write is still retried, so that those after it never apply without it.
        if pending.recovery is not Recovery.WRITE:
            self._unanswered.pop(pending.id, None)
        if isinstance(pending.answer, wire.Page):
            scanner = pending.answer.scanner
        if scanner:
            self._unwanted_scanners.append(scanner)
            if not self.inherited and self._turn.acquire(blocking=False):
                try:
                    with suppress(Error):
                        self._in_turn(self._close_unwanted_scans, None)
                finally:
                    self._turn.release()

    def close(self) -> None:
        """If that ends an on-demand daemon, returns once the folder is free."""
        if not self._closed and not self.inherited:
            self._in_turn(self._leave, None)

    def _in_turn(self, work: Callable[[Any], _Result], argument: object) -> _Result:
        self.check_usable()
        with self._turn:
            if self._closed:
                raise InvalidError(CLOSED)
            if self._busy:
                raise InvalidError("a signal handler or finalizer cannot use the store that it interrupted")
            try:
                self._busy = True
                return work(argument)
            finally:
                self._busy = False

    def _next_id(self) -> int:
        self._last_id += 1
        return self._last_id

    def _send(self, request: wire.Request[Reply]) -> Pending[Reply]:
        request_id = self._next_id()
        pending: Pending[Reply] = Pending(request_id, request.recovery, encode(request_id, request))
        if request.recovery is Recovery.WRITE:
            for older in list(self._unanswered.values()):
                if older.id + _MOST_WRITES_IN_FLIGHT > request_id:
                    break
                while older.recovery is Recovery.WRITE and older.answer is None:
                    self._advance(older)
        if self._link.is_lost() and request.recovery is not Recovery.SESSION:
            self._recover()
        self._close_unwanted_scans()
        try:
            self._unanswered[request_id] = pending
            self._link.send(pending.frame)
        except BaseException:
            # After Ctrl-C it may or may not have gone. A new link settles that for a write or a job.
            if request.recovery in (Recovery.WRITE, Recovery.CHANGE):
                self._link.lost = True
            else:
                self._unanswered.pop(request_id, None)
            raise
        return pending

    def _close_unwanted_scans(self, _: None = None) -> None:
        while self._unwanted_scanners:
            self._link.send(encode(self._next_id(), wire.CloseScan(self._unwanted_scanners.popleft())))

    def _advance(self, pending: Pending[Any]) -> bool:
        """One step towards its answer. Returns False if nothing happened."""
        if pending.answer is not None:
            return True
        if not self._link.sleep(_TURN_MILLISECONDS):
            return False
        self._receive()
        if self._link.lost and pending.answer is None:
            self._give_up_the_unrepeatable()
            if pending.answer is None:
                with suppress(Error):  # It is then the answer.
                    self._recover()
        return True

    def _receive(self) -> None:
        for request_id, message in self._link.received():
            self._deliver(request_id, message)
        self._close_unwanted_scans()

    def _deliver(self, request_id: int, message: wire.Message) -> None:
        pending = self._unanswered.get(request_id)
        if request_id == 0 and isinstance(message, wire.Failure):
            # The daemon could not read a frame, and so cannot say whose it was.
            for each in list(self._unanswered.values()):
                self._settle(each, error_from(message))
        elif pending is None:
            if isinstance(message, wire.Page) and message.scanner:
                self._unwanted_scanners.append(message.scanner)
        elif isinstance(message, wire.Failure):
            # The daemon is ending; or ZeroMQ has reconnected by itself, to one that knows no session of ours.
            if (message.code == ErrorCode.UNAVAILABLE and pending.recovery in _SENT_AGAIN) or (
                message.code == ErrorCode.INVALID and self._link.is_lost()
            ):
                self._link.lost = True
            else:
                self._settle(pending, error_from(message))
        elif isinstance(message, wire.WorkProgress) or (
            isinstance(message, wire.JobStatus) and not message.ended
        ):
            pending.news = message
        else:
            self._settle(pending, message)

    def _settle(self, pending: Pending[Any], answer: wire.Message | Error) -> None:
        pending.answer = answer
        pending.frame = b""
        self._unanswered.pop(pending.id, None)

    def _give_up(self, pending: Pending[Any], reason: str) -> None:
        lost = "the daemon went away before it answered"
        if pending.recovery is Recovery.REPEAT:
            self._settle(pending, UnavailableError(f"{lost}; {reason}"))
        elif pending.recovery is Recovery.SESSION:
            self._settle(pending, UnavailableError(f"{lost}, and its scans ended with it; {reason}"))
        else:
            self._settle(pending, UncertainError(f"{lost}, so the call may have taken effect; {reason}"))

    def _give_up_the_unrepeatable(self) -> None:
        for pending in list(self._unanswered.values()):
            if pending.recovery not in _SENT_AGAIN or pending.resends >= _MOST_RESENDS:
                self._give_up(pending, f"its log is {self._folder.log}, or the output of serve")

    def _recover(self) -> None:
        """Raises, having failed every request, if no daemon can be had."""
        self._receive()
        self._give_up_the_unrepeatable()
        try:
            self._join()
            for pending in list(self._unanswered.values()):
                if pending.recovery is Recovery.WRITE:
                    _, write = decode(pending.frame)
                    assert isinstance(write, (wire.Mutate, wire.Operate))
                    write.retry_of = pending.id
                    pending.frame = encode(pending.id, write)
                pending.resends += 1
                self._link.send(pending.frame)
        except BaseException as cause:
            self._link.lost = True
            if isinstance(cause, Error):
                for pending in list(self._unanswered.values()):
                    self._give_up(pending, str(cause))
            raise

    def _join(self) -> None:
        starts = 0
        while starts < _MOST_STARTS:
            try:
                starts += self._folder.ensure_daemon()
            except OSError as cause:
                raise Error(f"cannot start a daemon for {self._folder.path}: {cause}") from cause
            self._link.close()
            self._link = Link(self._context, self._folder.endpoint)
            # ZeroMQ reconnects, so the answer may be that of a daemon after the one that dropped us.
            if self._exchange(wire.Hello(self._client)) and not self._link.is_lost():
                return
            time.sleep(_GLANCE_MILLISECONDS / 1000)
        raise UnavailableError(f"the daemon keeps ending before it answers; see {self._folder.log}")

    def _exchange(self, request: wire.Hello | wire.Goodbye) -> wire.Message | None:
        """The reply, or None if the daemon is gone or ending."""
        request_id = self._next_id()
        self._link.send(encode(request_id, request))
        while True:
            is_there = self._link.sleep(_GLANCE_MILLISECONDS) or self._folder.has_daemon()
            for answered, message in self._link.received():
                if isinstance(message, wire.Failure) and answered in (0, request_id):
                    if message.code == ErrorCode.UNAVAILABLE:
                        return None
                    raise error_from(message)
                if answered == request_id:
                    return message
            if self._link.lost or not is_there:
                return None

    def _leave(self, _: None) -> None:
        try:
            for pending in list(self._unanswered.values()):
                changes = pending.recovery in (Recovery.WRITE, Recovery.CHANGE)
                kind = UncertainError if changes else UnavailableError
                self._settle(pending, kind("the store was closed before the daemon answered"))
            farewell = None if self._link.is_lost() else self._exchange(wire.Goodbye())
            self._link.close()
            if isinstance(farewell, wire.Farewell) and farewell.ending:
                self._folder.await_end(farewell.pid)
        finally:
            self._release()

    def _release(self) -> None:
        self._closed = True
        self._link.close()
        self._context.destroy(linger=0)
        self._folder.close()
