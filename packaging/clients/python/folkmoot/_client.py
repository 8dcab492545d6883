"""The client: its settings, and what it adds to the generated operations."""

import contextlib
import functools
import os
import re
import ssl
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from . import types
from ._cluster import Cluster
from ._lease import Claim, Lock, log
from ._member import Member
from ._operations import Operations
from ._request import Request, seconds
from .errors import NotFoundError

_DEFAULT_LEASE = 300
_ENDLESS_WAIT_STEP = 600  # Each step has its own request_id, which is thus never too old to repeat.


class NoTaskError(NotFoundError):
    """The wait ended with no task to claim."""


def _checked(token: str) -> str:
    if not re.fullmatch(r"[!-~]*", token := token.strip()):
        raise ValueError("a token must be one word of ASCII")
    return token


def _read_token(path: Path) -> str:
    if token := _checked(path.read_text(encoding="utf-8-sig", errors="replace")):
        return token
    raise ValueError(f"the token file {path} is empty")


class Client(Operations):
    """Calls one cluster as one caller. Threads may share it."""

    def __init__(
        self,
        urls: str | Sequence[str] | None = None,
        *,
        token: str | None = None,
        token_file: str | os.PathLike[str] | None = None,
        ca_file: str | os.PathLike[str] | None = None,
        insecure_plaintext: bool = False,
        request_ids: bool = True,
    ) -> None:
        """Check the settings. It opens no connection.

        Args:
            urls: The members' HTTP doors. The default is FOLKMOOT_URL, or else http://127.0.0.1:7379.
            token: Who is calling. The default is FOLKMOOT_TOKEN, and "" is nobody.
            token_file: In place of token. It is read for each call, so a rotated token needs no restart.
            ca_file: The authority of the members' certificates. The default is FOLKMOOT_CA_FILE, or else the system's.
            insecure_plaintext: Lets the token go to another machine without TLS.
            request_ids: Whether to give each write a request_id, without which it is not repeated.
        """
        super().__init__()
        if token is not None and token_file is not None:
            raise ValueError("give token or token_file, and not both")
        self._token_file = None if token_file is None else Path(token_file).absolute()
        if self._token_file:
            self._token = _read_token(self._token_file)
        else:
            self._token = _checked(os.environ.get("FOLKMOOT_TOKEN", "") if token is None else token)
        if urls is None:
            urls = os.environ.get("FOLKMOOT_URL") or "http://127.0.0.1:7379"
        authority = ca_file or os.environ.get("FOLKMOOT_CA_FILE") or None
        tls = functools.cache(lambda: ssl.create_default_context(cafile=authority))
        members = [Member(url, tls) for url in (urls.split(",") if isinstance(urls, str) else urls)]
        if not members:
            raise ValueError("urls is empty; name a member, such as http://127.0.0.1:7379")
        for member in members:
            if self._token and not member.is_private() and not insecure_plaintext:
                raise ValueError(f"{member.url} would carry the token in plaintext; use https, or accept that with insecure_plaintext")
        self._cluster, self._request_ids = Cluster(members), request_ids

    @property
    def url(self) -> str:
        """The member that the next call tries first."""
        return self._cluster.members[self._cluster.current].url

    def call(self, operation: str, fields: Mapping[str, object] | None = None, *, timeout: float | None = None) -> Any:
        """Run an operation by its name, with no types. It retries for timeout seconds, or by default for 15 beyond its wait."""
        if self._token_file:
            with contextlib.suppress(OSError, ValueError):  # The last token serves while the file is being replaced.
                self._token = _read_token(self._token_file)
        return self._cluster.insist(Request(operation, fields or {}, self._request_ids), self._token, timeout)

    @contextlib.contextmanager
    def claim(
        self,
        team: str | None = None,
        *,
        id: str | None = None,
        type: str | None = None,
        lease: types.Duration = _DEFAULT_LEASE,
        wait: types.Duration | None = None,
    ) -> Iterator[Claim]:
        """Take a task, and renew its lease while the block runs.

        The task is completed when the block ends, failed if it raises, and handed back if it is interrupted.
        It waits until the team has a task, or with wait, raises NoTaskError after that long.
        """
        endless = wait is None and id is None
        while True:
            asked_at = time.monotonic()
            claimed = self.task.claim(team=team, id=id, type=type, lease=lease, wait=_ENDLESS_WAIT_STEP if endless else wait)
            if claimed["task"] is not None:
                break
            if not endless:
                raise NoTaskError(claimed.get("notice", f"the team {team} has no task for you"))
            if "notice" in claimed:
                log.warning("%s", claimed["notice"])
        claim = Claim(self, claimed["task"], claimed["fence"], seconds(lease), asked_at)
        with claim._kept():
            yield claim

    @contextlib.contextmanager
    def locked(
        self,
        *paths: str,
        ttl: types.Duration = _DEFAULT_LEASE,
        wait: types.Duration | None = None,
        shared: bool | None = None,
        reason: str | None = None,
        task: str | None = None,
        subjects: types.Strings | None = None,
    ) -> Iterator[Lock]:
        """Lock paths, renew the lock while the block runs, and then release it. The fields are those of lock.acquire."""
        asked_at = time.monotonic()
        granted = self.lock.acquire(paths=paths, ttl=ttl, wait=wait, shared=shared, reason=reason, task=task, subjects=subjects)
        lock = Lock(self, granted["id"], granted["fence"], seconds(ttl), asked_at)
        with lock._kept():
            yield lock

    def _items(self, operation: str, fields: dict[str, object], timeout: float | None) -> Iterator[Any]:
        while True:
            page = self.call(operation, fields, timeout=timeout)
            yield from page["items"]
            if page["next"] in ("", fields.get("after")):  # A feed has no last page, but its cursor stops.
                return
            fields["after"] = page["next"]

    def close(self) -> None:
        """Close the connections that no call is using."""
        for member in self._cluster.members:
            member.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
