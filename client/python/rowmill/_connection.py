"""A session with a store, which carries on with the next daemon, or at another node, if one goes away."""

from __future__ import annotations

import os
import secrets
import threading
import time
from collections import deque
from contextlib import ExitStack, closing, suppress
from typing import Any, Callable, Generic, TypeVar

import zmq

from . import _messages as wire
from ._errors import DeniedError, Error, ErrorCode, InvalidError, UnavailableError, UncertainError, error_of
from ._folder import StoreFolder
from ._frames import decode, encode
from ._link import Link
from ._messages import Recovery, Reply
from ._nodes import Nodes

# A request may be what ends each daemon.
_MOST_RESENDS = 8
# A daemon refuses while it ends. One that goes on refusing is a node whose cluster is in trouble.
_MOST_LOCAL_REFUSALS = 4
# Other clients can use up a daemon before its starter has greeted it, but not this often.
_MOST_STARTS = 50
# A region knows this many of a client's latest requests, and so can tell a retry of any of them.
_MOST_WRITES_IN_FLIGHT = 1024
# How long a waiting thread keeps the socket from the others.
_TURN_MILLISECONDS = 20
_GLANCE_MILLISECONDS = 2
_SENT_AGAIN = (Recovery.WRITE, Recovery.REPEAT)
# A region forgets its clients some time after this.
_LONGEST_RETRY_SECONDS = 300.0

# The rest is about TCP. For how long a request goes from node to node.
_FAILOVER_SECONDS = 60.0
# And once the nodes have all had their turn to refuse it.
_REFUSAL_SECONDS = 10.0
_LONGEST_PAUSE_SECONDS = 0.5
# For the answer to a probe: if another node can take over all that is in flight, and if not.
_SHORT_PATIENCE_SECONDS = 2.0
_LONG_PATIENCE_SECONDS = 15.0
# Nodes may join while a session lasts.
_ADDRESS_SECONDS = 5.0
_SENT_AGAIN_TO_A_CLUSTER = (wire.RunJob, wire.DetachJob)

CLOSED = "the store has been closed"

_Result = TypeVar("_Result")


def _now() -> float:
    """It goes on while the machine is suspended, as the daemon's memory of requests does."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def error_from(failure: wire.Failure) -> Error:
    doubt = "it is uncertain whether the write took effect: " if failure.code == ErrorCode.UNCERTAIN else ""
    return error_of(failure.code, doubt + failure.message)


class Pending(Generic[Reply]):
    """A request in flight."""

    __slots__ = (
        "answer",
        "first_sent",
        "frame",
        "id",
        "is_refused",
        "kind",
        "losses",
        "news",
        "recovery",
        "refusals",
        "troubled_since",
    )

    def __init__(self, request_id: int, request: wire.Request[Reply]) -> None:
        self.id = request_id
        self.kind = type(request)
        self.recovery = request.recovery
        self.frame = encode(request_id, request)
        self.first_sent = _now()
        self.troubled_since: float | None = None
        self.losses = 0  # of daemons that had it
        self.refusals = 0
        self.is_refused = False  # by a node, which has not begun it
        self.news: Any = None  # the latest message of progress
        self.answer: Any = None  # a Reply or an Error

    def result(self) -> Reply:
        if isinstance(self.answer, Error):
            raise self.answer
        reply: Reply = self.answer
        return reply


class Connection:
    """Threads take turns at the socket, and whichever has it hands out the answers to all."""

    def __init__(self, place: StoreFolder | Nodes) -> None:
        self._place = place
        self._nodes = place if isinstance(place, Nodes) else None
        self._trouble = ""  # why the link was or will have been lost
        self._is_leaving = False  # the link's node is to be left
        self._last_move = self._pause = 0.0
        self._addresses_asked = _now()
        self._client = secrets.randbits(63) + 1
        self._process = os.getpid()
        self._context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
        self._last_id = 0
        self._unanswered: dict[int, Pending[Any]] = {}
        self._unwanted_scanners: deque[int] = deque()
        self._turn = threading.RLock()
        self._busy = False
        self._closed = False
        try:
            self._link: Link = self._join()
        except BaseException:
            self._release()
            raise

    @property
    def is_remote(self) -> bool:
        return self._nodes is not None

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
        pending: Pending[Reply] = Pending(request_id, request)
        if request.recovery is Recovery.WRITE:
            for older in list(self._unanswered.values()):
                if older.id + _MOST_WRITES_IN_FLIGHT > request_id:
                    break
                while older.recovery is Recovery.WRITE and older.answer is None:
                    self._advance(older)
        if (self._link.is_lost() or self._nodes) and request.recovery is not Recovery.SESSION:
            self._await_daemon()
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
        if not self._listen():
            return False
        if self._link.lost and pending.answer is None:
            self._give_up_the_unrepeatable()
            if pending.answer is None:
                with suppress(Error):  # It is then the answer.
                    self._recover()
        return True

    def _listen(self) -> bool:
        """Returns False if nothing happened."""
        if self._is_leaving and self._can_all_move():
            self._link.lost = True
        if not self._link.sleep(_TURN_MILLISECONDS):
            if not self._nodes or not self._link.is_silent(self._patience(self._nodes)):
                return False
            self._trouble, self._link.lost = f"{self._link.endpoint} does not answer", True
        self._receive()
        return True

    def _patience(self, nodes: Nodes) -> float:
        """It doubles with each loss, since the cause may be a large frame on a slow network."""
        losses = max((pending.losses for pending in list(self._unanswered.values())), default=0)
        is_cheap = nodes.is_cluster and self._can_all_move()
        return (_SHORT_PATIENCE_SECONDS if is_cheap else _LONG_PATIENCE_SECONDS) * (1 << min(losses, 4))

    def _can_move(self, pending: Pending[Any]) -> bool:
        if self._nodes and self._nodes.is_cluster and pending.kind in _SENT_AGAIN_TO_A_CLUSTER:
            return True
        return pending.recovery in _SENT_AGAIN or pending.is_refused

    def _can_all_move(self) -> bool:
        return all(
            one.recovery is Recovery.SESSION or self._can_move(one) for one in list(self._unanswered.values())
        )

    def _await_daemon(self) -> None:
        """Returns with a link that takes new requests."""
        deadline = _now() + _FAILOVER_SECONDS
        while self._link.lost or self._is_leaving:
            if not self._link.lost:
                self._listen()
                continue
            self._recover()
            if self._link.lost and _now() > deadline:
                raise UnavailableError(self._trouble)
        if self._nodes and _now() > self._addresses_asked + _ADDRESS_SECONDS:
            self._addresses_asked = _now()
            self._link.send(encode(self._next_id(), wire.ListAddresses()))

    def _leave_node(self, reason: str) -> None:
        """The link is kept until it has answered what no other node can."""
        self._is_leaving, self._trouble = True, f"{self._link.endpoint}: {reason}"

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
        elif isinstance(message, wire.Closing):
            self._leave_node("it is shutting down")
            for each in list(self._unanswered.values()):
                each.is_refused |= each.id > message.last_request and each.recovery is not Recovery.SESSION
        elif pending is None:
            if isinstance(message, wire.Addresses) and self._nodes:
                self._nodes.learn(message)
            if isinstance(message, wire.Page) and message.scanner:
                self._unwanted_scanners.append(message.scanner)
        elif isinstance(message, wire.Failure):
            self._fail(pending, message)
        elif isinstance(message, wire.WorkProgress):
            pending.news = message
        elif isinstance(message, wire.JobStatus) and not message.ended:
            pending.news = message
            if self._nodes:  # A job may outlast any number of nodes.
                pending.losses, pending.refusals, pending.troubled_since = 0, 0, None
        else:
            self._settle(pending, message)

    def _fail(self, pending: Pending[Any], failure: wire.Failure) -> None:
        is_unavailable = failure.code == ErrorCode.UNAVAILABLE
        if (
            self._nodes
            and is_unavailable
            and (pending.recovery is not Recovery.SESSION or self._can_move(pending))
        ):
            pending.is_refused = True
            pending.refusals += 1
            pending.troubled_since = pending.troubled_since or _now()
            self._leave_node(failure.message)
            if (
                pending.refusals >= len(self._nodes.addresses)
                and _now() > pending.troubled_since + _REFUSAL_SECONDS
            ):
                self._give_up(pending, self._trouble)
        elif not self._nodes and (
            (is_unavailable and self._can_move(pending))
            or (failure.code == ErrorCode.INVALID and self._link.is_lost())
        ):
            # The daemon is ending; or ZeroMQ has reconnected by itself, to one that knows no session of ours.
            pending.refusals += is_unavailable
            if pending.refusals < _MOST_LOCAL_REFUSALS:
                self._link.lost = True
            else:
                pending.is_refused = True
                self._give_up(pending, failure.message)
        elif (
            failure.code == ErrorCode.DENIED and pending.recovery is Recovery.WRITE and pending.troubled_since
        ):
            self._give_up(pending, failure.message)
        else:
            self._settle(pending, error_from(failure))

    def _settle(self, pending: Pending[Any], answer: wire.Message | Error) -> None:
        pending.answer = answer
        pending.frame = b""
        self._unanswered.pop(pending.id, None)

    def _give_up(self, pending: Pending[Any], reason: str) -> None:
        lost = "the daemon went away before it answered"
        # A node that passes a write on may not hear what became of it.
        may_have_applied = pending.recovery is Recovery.WRITE or (
            pending.kind is wire.RunJob and (pending.losses or pending.news)
        )
        if pending.is_refused and may_have_applied:
            self._settle(pending, UncertainError(f"{reason}; the call may have taken effect"))
        elif pending.is_refused:
            self._settle(pending, UnavailableError(reason))
        elif pending.recovery is Recovery.REPEAT:
            self._settle(pending, UnavailableError(f"{lost}; {reason}"))
        elif pending.recovery is Recovery.SESSION:
            self._settle(pending, UnavailableError(f"{lost}, and its scans ended with it; {reason}"))
        else:
            self._settle(pending, UncertainError(f"{lost}, so the call may have taken effect; {reason}"))

    def _give_up_the_unrepeatable(self) -> None:
        now = _now()
        for pending in list(self._unanswered.values()):
            pending.troubled_since = pending.troubled_since or now
            if (
                not self._can_move(pending)
                or pending.losses >= _MOST_RESENDS
                or (self._nodes and now > pending.troubled_since + _FAILOVER_SECONDS)
                or (pending.recovery is Recovery.WRITE and now > pending.first_sent + _LONGEST_RETRY_SECONDS)
            ):
                self._give_up(pending, self._trouble)

    def _recover(self) -> None:
        """Raises, having failed every request, if no daemon can be had. Over TCP it may return with the link
        still lost, to be called again."""
        self._receive()
        self._give_up_the_unrepeatable()
        try:
            if self._nodes:
                self._slow_down()
            self._link.close()
            self._link = self._join()
            has_left, self._is_leaving = self._is_leaving, False
            for pending in list(self._unanswered.values()):
                pending.losses += not has_left
                self._send_again(pending)
        except BaseException as cause:
            self._link.lost = True
            if self._nodes and isinstance(cause, UnavailableError):
                self._trouble = str(cause)
                return
            if isinstance(cause, Error):
                for pending in list(self._unanswered.values()):
                    if isinstance(cause, DeniedError) and pending.recovery is Recovery.REPEAT:
                        self._settle(pending, cause)
                    else:
                        self._give_up(pending, str(cause))
            raise

    def _slow_down(self) -> None:
        """Nodes that refuse at once are asked less and less often."""
        if _now() > self._last_move + 2 * _LONGEST_PAUSE_SECONDS:
            self._pause = 0.0
        time.sleep(self._pause)
        self._pause, self._last_move = min(2 * self._pause + 0.01, _LONGEST_PAUSE_SECONDS), _now()

    def _send_again(self, pending: Pending[Any]) -> None:
        if pending.recovery is Recovery.WRITE:
            _, write = decode(pending.frame)
            assert isinstance(write, (wire.Mutate, wire.Operate))
            write.retry_of = pending.id
            pending.frame = encode(pending.id, write)
        elif isinstance(pending.news, wire.JobStatus):
            pending.frame = encode(pending.id, wire.WatchJob(pending.news.id))
        pending.is_refused = False
        self._link.send(pending.frame)

    def _join(self) -> Link:
        """A new link, with a session on it."""
        if isinstance(self._place, StoreFolder):
            self._trouble = f"its log is {self._place.log}, or the output of serve"
            return self._join_folder(self._place)
        self._last_id += 2
        link = self._place.reach(self._context, self._client, self._last_id - 1)
        self._trouble = f"the connection to {link.endpoint} broke"
        return link

    def _join_folder(self, folder: StoreFolder) -> Link:
        starts = 0
        while starts < _MOST_STARTS:
            try:
                starts += folder.ensure_daemon()
            except OSError as cause:
                raise Error(f"cannot start a daemon for {folder.path}: {cause}") from cause
            with ExitStack() as failing:
                link = failing.enter_context(closing(Link(self._context, folder.endpoint)))
                # ZeroMQ reconnects, so the answer may be that of a daemon after the one that dropped us.
                if self._exchange(link, wire.Hello(self._client)) and not link.is_lost():
                    failing.pop_all()
                    return link
            time.sleep(_GLANCE_MILLISECONDS / 1000)
        raise UnavailableError(f"the daemon keeps ending before it answers; see {folder.log}")

    def _exchange(self, link: Link, request: wire.Hello | wire.Goodbye) -> wire.Message | None:
        """The reply, or None if the daemon is gone or ending."""
        request_id = self._next_id()
        link.send(encode(request_id, request))
        while True:
            is_there = link.sleep(_GLANCE_MILLISECONDS) or (
                self._place.has_daemon()
                if isinstance(self._place, StoreFolder)
                else not link.is_silent(_SHORT_PATIENCE_SECONDS)
            )
            for answered, message in link.received():
                if isinstance(message, wire.Failure) and answered in (0, request_id):
                    if message.code in (ErrorCode.UNAVAILABLE, ErrorCode.DENIED):
                        return None
                    raise error_from(message)
                if answered == request_id:
                    return message
            if link.lost or not is_there:
                return None

    def _leave(self, _: None) -> None:
        try:
            for pending in list(self._unanswered.values()):
                changes = pending.recovery in (Recovery.WRITE, Recovery.CHANGE)
                kind = UncertainError if changes else UnavailableError
                self._settle(pending, kind("the store was closed before the daemon answered"))
            farewell = None if self._link.is_lost() else self._exchange(self._link, wire.Goodbye())
            self._link.close()
            if (
                isinstance(farewell, wire.Farewell)
                and farewell.ending
                and isinstance(self._place, StoreFolder)
            ):
                self._place.await_end(farewell.pid)
        finally:
            self._link.close()
            self._release()

    def _release(self) -> None:
        self._closed = True
        self._context.destroy(linger=0)
        if isinstance(self._place, StoreFolder):
            self._place.close()
