"""Tasks and locks that are renewed while a block of code runs."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from . import types
from ._cluster import RETRY_FOR
from ._operations import Operations
from .errors import ConflictError, FolkmootError, NotFoundError

_TIDY_TIMEOUT = 5  # A lease that cannot be given back soon is left to lapse.

log = logging.getLogger("folkmoot")


class LeaseLostError(ConflictError):
    """The task or lock is no longer yours, or could not be renewed in time. Stop work on it."""


class Lease:
    """What a claim and a lock share."""

    id: str
    fence: int
    """Higher than every earlier holder's. Pass it to the system that the work changes."""
    lost: threading.Event
    """Set once the lease is lost."""

    def __init__(self, client: Operations, id: str, fence: int, length: float, asked_at: float) -> None:
        self.id, self.fence, self.lost = id, fence, threading.Event()
        self._client, self._length = client, length
        # The member counts from when it ran the call. Counting from when it was sent never overstates the lease.
        self._asked_at = asked_at
        self._why_lost = ""
        self._ended = threading.Event()
        self._turn = threading.Lock()  # A renewal that overlapped the end would be refused, and look like a loss.

    def check(self) -> None:
        """Raise LeaseLostError if the lease is lost. It makes no call."""
        if self._left() <= 0:
            self._lose("it was not renewed in time")
        if self.lost.is_set():
            raise LeaseLostError(f"the lease on {self.id} is lost: {self._why_lost}")

    def _send_renewal(self, timeout: float) -> None:
        raise NotImplementedError

    def _conclude(self) -> None:
        """End the lease after a block that ran to its end."""
        raise NotImplementedError

    def _abandon(self, error: BaseException, timeout: float) -> None:
        """End the lease after a block that raised."""
        raise NotImplementedError

    def _left(self) -> float:
        return self._asked_at + self._length - time.monotonic()

    def _until_due(self) -> float:
        return self._left() - self._length * 2 / 3

    def _lose(self, why: str) -> None:
        if not self._ended.is_set() and not self.lost.is_set():
            self._why_lost = why
            self.lost.set()

    def _renew(self, timeout: float) -> None:
        asked_at = time.monotonic()
        try:
            self._send_renewal(timeout)
            self._asked_at = asked_at
        except Exception as error:  # Whatever stops the renewals, the block must hear of it.
            self._lose(str(error))

    def _keep(self) -> None:
        while not self.lost.is_set() and not self._ended.wait(min(self._until_due(), threading.TIMEOUT_MAX)):
            with self._turn:
                if not self._ended.is_set():
                    self._renew(self._left())

    def _end(self, send: Callable[[float], object]) -> None:
        """Make the call that ends the lease, and retry it for as long as the lease could last."""
        with self._turn:
            if self._ended.is_set():
                raise ConflictError(f"you have already finished with {self.id}")
            self.check()
            try:
                send(max(self._left(), RETRY_FOR))
            except (ConflictError, NotFoundError) as error:
                self._lose(str(error))
                self.check()
            self._ended.set()

    @contextlib.contextmanager
    def _kept(self) -> Iterator[None]:
        try:
            if self._until_due() <= 0:  # After a wait, only a renewal tells how long is left.
                self._renew(max(self._length, RETRY_FOR))
                self.check()
            threading.Thread(target=self._keep, name=f"folkmoot {self.id}", daemon=True).start()
            yield
            if not self._ended.is_set():
                self._conclude()
        except BaseException as error:
            held = not self._ended.is_set() and not self.lost.is_set()
            self._ended.set()
            try:
                if held:
                    self._abandon(error, _TIDY_TIMEOUT)
            except FolkmootError as refusal:
                log.warning("%s was not given back: %s", self.id, refusal)
            raise


class Claim(Lease):
    """A task that you hold."""

    task: types.TaskShowResult
    """The task, as it was when claimed."""

    def __init__(self, client: Operations, task: types.TaskShowResult, fence: int, length: float, asked_at: float) -> None:
        super().__init__(client, task["id"], fence, length, asked_at)
        self.task = task
        self._tried_to_end = False

    @property
    def type(self) -> str:
        """What kind of work it is."""
        return self.task["type"]

    @property
    def context(self) -> Any:
        """What the worker needs to know, or None."""
        return self.task.get("context")

    def complete(self, result: types.Json = None, *, subjects: types.Strings | None = None) -> None:
        """Finish the task, with its result."""
        self._finish(lambda t: self._client.task.complete(id=self.id, fence=self.fence, result=result, subjects=subjects, timeout=t))

    def fail(self, reason: str, *, permanent: bool | None = None, subjects: types.Strings | None = None) -> None:
        """End this attempt. With permanent, the task gets no other."""
        fail = self._client.task.fail
        self._finish(lambda t: fail(id=self.id, fence=self.fence, reason=reason, permanent=permanent, subjects=subjects, timeout=t))

    def release(self) -> None:
        """Hand the task back, without using up an attempt."""
        self._finish(self._send_release)

    def _finish(self, send: Callable[[float], object]) -> None:
        self._tried_to_end = True
        self._end(send)

    def _send_release(self, timeout: float) -> None:
        self._client.task.release(id=self.id, fence=self.fence, timeout=timeout)

    def _send_renewal(self, timeout: float) -> None:
        self._client.task.renew(id=self.id, fence=self.fence, timeout=timeout)

    def _conclude(self) -> None:
        if self._tried_to_end:  # The block caught the refusal, and must not pass for done without its result.
            self.fail("the worker's outcome was not accepted")
        else:
            self.complete()

    def _abandon(self, error: BaseException, timeout: float) -> None:
        if isinstance(error, Exception):
            # The message is left out, since it may name a person whom the task is not tagged with.
            self._client.task.fail(id=self.id, fence=self.fence, reason=f"the worker raised {type(error).__name__}", timeout=timeout)
        else:
            self._send_release(timeout)


class Lock(Lease):
    """A lock that you hold."""

    def _send_renewal(self, timeout: float) -> None:
        self._client.lock.renew(id=self.id, timeout=timeout)

    def _send_release(self, timeout: float) -> None:
        self._client.lock.release(id=self.id, timeout=timeout)

    def _conclude(self) -> None:
        self._end(self._send_release)

    def _abandon(self, error: BaseException, timeout: float) -> None:
        self._send_release(timeout)
