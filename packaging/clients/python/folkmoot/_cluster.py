"""Goes round the members, and repeats a call only where that is safe. The rules are those of the Go client."""

import enum
import itertools
import json
import random
import ssl
import time
from http import HTTPStatus
from typing import Any

from ._member import BrokenError, Member, UnsentError
from ._request import Request
from .errors import ConflictError, DeniedError, FolkmootError, InvalidError, UnauthenticatedError, UnavailableError, UnknownError

# Where a call has no timeout, these two count from the end of its wait.
RETRY_FOR = 15
_ANSWER_TIMEOUT = 120

_FIRST_PAUSE = 0.05
_LONGEST_PAUSE = 1
_MAX_DOUBT = 30 * 60  # This keeps a repeated write well inside the hour for which its id is remembered.

_BY_KIND = {error.kind: error for error in FolkmootError.__subclasses__()}


class _Ending(enum.Enum):
    """How an attempt failed."""

    REFUSED = enum.auto()
    UNSENT = enum.auto()  # There was no connection.
    DECLINED = enum.auto()  # The member did not apply it.
    LOST = enum.auto()  # The member may have applied it.
    HOPELESS = enum.auto()  # It was not sent, and the configuration is at fault.


_Failure = tuple[_Ending, FolkmootError]


def _decode(url: str, status: int, body: bytes) -> dict[str, Any] | _Failure:
    try:
        answer = json.loads(body)
    except ValueError:
        answer = None
    match answer:
        case dict() if status == HTTPStatus.OK:
            return answer
        case {"error": {"kind": str(kind), "message": str(message)}}:
            error = _BY_KIND.get(kind, FolkmootError)(message)
            error.kind = kind
            return {"unavailable": _Ending.DECLINED, "unknown": _Ending.LOST}.get(kind, _Ending.REFUSED), error
    if b"HTTP request to an HTTPS server" in body:
        return _Ending.REFUSED, InvalidError(f"{url} speaks TLS; start its URL with https://")
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR:  # A proxy's, which may have passed the call on.
        return _Ending.LOST, UnknownError(f"{url} answered {status}, so the call may have been applied")
    return _Ending.REFUSED, InvalidError(f"{url} answered {status}, but not as a Folkmoot node does; check the URL")


class _History:
    """What the failed attempts of one call have shown."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._telling = ""
        self._doubt = ""  # This is the first failure after which a write may have been applied.
        self._doubt_since = 0.0

    def add(self, ending: _Ending, error: FolkmootError) -> None:
        if ending is not _Ending.UNSENT or not self._telling:
            self._telling = str(error)
        if ending is _Ending.LOST and not self._request.reads and not self._doubt:
            self._doubt, self._doubt_since = str(error), time.time()  # The wall clock runs on while a laptop sleeps.

    def allows_retry(self) -> bool:
        return not self._doubt or (self._request.repeatable and time.time() - self._doubt_since < _MAX_DOUBT)

    def judge(self, refusal: FolkmootError) -> FolkmootError:
        """Rights are checked before the id is looked up, so their refusal says nothing of an earlier attempt."""
        if self._doubt and isinstance(refusal, UnauthenticatedError | DeniedError):
            return UnknownError(f"the call may have been applied: its answer was lost, and the retry was refused ({refusal})")
        return refusal

    def verdict(self) -> FolkmootError:
        """Return the error of a call that no member decided. Once a write is in doubt, it stays so."""
        if not self._doubt:
            return UnavailableError(self._telling)
        return UnknownError(self._doubt + (f" (its request_id is {self._request.id})" if self._request.id else ""))


class Cluster:
    """The members, and which of them to try first."""

    def __init__(self, members: list[Member]) -> None:
        self.members = members
        self.current = 0

    def insist(self, request: Request, token: str, timeout: float | None) -> dict[str, Any]:
        """Try each member in turn until one decides the request, or it is unsafe or too late to go on."""
        deadline = request.began + (request.wait + _ANSWER_TIMEOUT if timeout is None else timeout)
        retry_until = request.began + request.wait + RETRY_FOR if timeout is None else deadline
        past, first, count, pause = _History(request), self.current, len(self.members), _FIRST_PAUSE
        for tried in itertools.count():
            at = (first + tried) % count
            outcome = self._attempt(self.members[at], request, token, request.body_for_retry() if tried else request.body, deadline)
            if isinstance(outcome, dict):
                self.current = at
                return _whole(request, outcome)
            ending, error = outcome
            if ending is _Ending.REFUSED:
                self.current = at
                raise past.judge(error)
            if self.current == at:
                self.current = (at + 1) % count
            past.add(ending, error)
            if ending is _Ending.HOPELESS or not past.allows_retry():
                break
            if (tried + 1) % count == 0:
                if time.monotonic() > retry_until or not any(member.reached for member in self.members):
                    break
                time.sleep(max(0, min(random.uniform(pause / 2, pause), deadline - time.monotonic())))
                pause = min(2 * pause, _LONGEST_PAUSE)
            if time.monotonic() >= deadline or not past.allows_retry():
                break
        raise past.verdict()

    def _attempt(self, member: Member, request: Request, token: str, body: bytes, deadline: float) -> dict[str, Any] | _Failure:
        # A wait is given up even if it cannot be repeated, so that its caller can ask another member.
        watch = (request.repeatable or request.wait > 0) and len(self.members) > 1
        try:
            return _decode(member.url, *member.post(request.operation, token, body, deadline, watch))
        except BrokenError as error:
            doubt = "" if request.reads else ", so the call may have been applied"
            return _Ending.LOST, UnknownError(f"the connection to {member.url} broke before an answer came ({error}){doubt}")
        except UnsentError as error:
            match error.__cause__:
                case ssl.SSLCertVerificationError(verify_message=reason):
                    return _Ending.HOPELESS, UnavailableError(f"the certificate of {member.url} was refused ({reason})")
                case ssl.SSLError(reason="WRONG_VERSION_NUMBER" | "RECORD_LAYER_FAILURE"):
                    return _Ending.HOPELESS, UnavailableError(f"{member.url} does not speak TLS; start its URL with http://")
            return _Ending.UNSENT, UnavailableError(f"no node answers at {', '.join(m.url for m in self.members)} ({error})")


def _whole(request: Request, result: dict[str, Any]) -> dict[str, Any]:
    """Make a result true to its declared type."""
    if request.secret and request.secret not in result:
        raise ConflictError(
            f"{request.operation} was applied, but its {request.secret} was only in the first answer and cannot be shown again; "
            "have a new one made (for a token, by identity.rotate)"
        )
    if result.get("items", ()) is None:
        result["items"] = []
    return result
