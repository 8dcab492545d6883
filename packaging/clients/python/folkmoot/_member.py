"""HTTP to one member. It uses no proxy and follows no redirect, so the token goes only where it was sent."""

import contextlib
import http.client
import io
import ipaddress
import os
import socket
import ssl
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast
from urllib.parse import quote, urlsplit

_CONNECT_TIMEOUT = 5
_IDLE_TIMEOUT = 90  # This is below a member's own, so that no call meets a connection as it closes.
_KEEPALIVE_AFTER = 15
_ASK_FIRST_BYTES = 1 << 20  # A member may refuse a larger input before it is sent.
_FIRST_PROBE_AFTER = 1
_PROBE_EVERY = 5
_PROBE_TIMEOUT = 3

_T = TypeVar("_T")


class UnsentError(Exception):
    """There was no connection. The cause says why."""


class BrokenError(Exception):
    """The request may have arrived, and no answer did."""


class _Stream(io.RawIOBase):
    """One exchange on a socket. No timeout could tell a hung member from a long wait, so it asks while it waits."""

    def __init__(self, sock: socket.socket, deadline: float, is_ready: Callable[[], bool] | None) -> None:
        self._sock, self._deadline, self._is_ready = sock, deadline, is_ready
        self._probe_at = time.monotonic() + _FIRST_PROBE_AFTER

    def _patiently(self, step: Callable[[Any], _T], buffer: object) -> _T:
        while (now := time.monotonic()) < self._deadline:
            until = min(self._deadline, self._probe_at) if self._is_ready else self._deadline
            self._sock.settimeout(max(until - now, 0.001))
            try:
                return step(buffer)
            except TimeoutError as error:
                if error.errno:  # The system has given the connection up.
                    raise
            if self._is_ready and time.monotonic() < self._deadline and not self._is_ready():
                raise TimeoutError("the member is hung, or cut off from its cluster")
            self._probe_at = time.monotonic() + _PROBE_EVERY
        raise TimeoutError("the time is up")

    def send(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[self._patiently(self._sock.send, rest) :]

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: object) -> int:
        return self._patiently(self._sock.recv_into, buffer)


class _Reader(io.BufferedReader):
    def makefile(self, _mode: str) -> "_Reader":
        """Stand in for a socket, of which HTTPResponse needs only this."""
        return self


def _is_open(sock: socket.socket) -> bool:
    sock.settimeout(0)
    try:
        sock.recv(1)
    except OSError as error:
        return isinstance(error, BlockingIOError | ssl.SSLWantReadError)
    return False


class Member:
    """A member's HTTP door, and the idle connections to it."""

    def __init__(self, url: str, tls: Callable[[], ssl.SSLContext]) -> None:
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or set(url.strip()) & set("@?# \t\r\n"):
            # The text is not repeated, since it may hold a password.
            raise ValueError("each URL must be a member's HTTP door, such as http://127.0.0.1:7379, with no token in it")
        self.url = parts.geturl().rstrip("/")
        self.reached = False
        self._tls = tls() if parts.scheme == "https" else None
        self._host, self._port = parts.hostname, parts.port or (443 if self._tls else 80)
        self._authority, self._prefix = parts.netloc, parts.path.rstrip("/")
        self._idle: list[tuple[socket.socket, float, int]] = []
        self._mutex = threading.Lock()

    def is_private(self) -> bool:
        """Say whether a token is safe on the way."""
        with contextlib.suppress(ValueError):
            if ipaddress.ip_address(self._host).is_loopback:
                return True
        return self._tls is not None or self._host == "localhost"

    def post(self, operation: str, token: str, body: bytes, deadline: float, watch: bool) -> tuple[int, bytes]:
        """Send a call once, and return the status and the answer. With watch, leave a member that is not ready."""
        headers = f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n"
        if token:
            headers += f"Authorization: Bearer {token}\r\n"
        is_ready = (lambda: self._is_ready(deadline)) if watch else None
        return self._exchange("POST", "/v1/" + quote(operation, safe=""), headers, body, deadline, is_ready)

    def _is_ready(self, deadline: float) -> bool:
        try:
            status, _ = self._exchange("GET", "/readyz", "", b"", min(deadline, time.monotonic() + _PROBE_TIMEOUT), None)
        except (UnsentError, BrokenError):
            return False
        return status < http.HTTPStatus.INTERNAL_SERVER_ERROR

    def _exchange(
        self, method: str, path: str, headers: str, body: bytes, deadline: float, is_ready: Callable[[], bool] | None
    ) -> tuple[int, bytes]:
        head = f"{method} {self._prefix}{path} HTTP/1.1\r\nHost: {self._authority}\r\nUser-Agent: folkmoot-python\r\n{headers}"
        sock, keep = self._take_idle() or self._connect(deadline), False
        try:
            stream, sent = _Stream(sock, deadline, is_ready), True
            reader = _Reader(stream)
            if len(body) <= _ASK_FIRST_BYTES:
                stream.send(f"{head}\r\n".encode() + body)
            else:
                stream.send(f"{head}Expect: 100-continue\r\n\r\n".encode())
                if sent := reader.peek().startswith(b"HTTP/1.1 100"):
                    stream.send(body)
            response = http.client.HTTPResponse(cast(socket.socket, reader))
            response.begin()
            answer = response.read()
            keep = sent and not response.will_close
            return response.status, answer
        except (OSError, http.client.HTTPException) as error:
            raise BrokenError(str(error) or type(error).__name__) from error
        finally:
            if keep:
                with self._mutex:
                    self._idle.append((sock, time.monotonic(), os.getpid()))
            else:
                sock.close()

    def _take_idle(self) -> socket.socket | None:
        with self._mutex:
            while self._idle:
                sock, since, owner = self._idle.pop()
                # A forked child must not share its parent's connections.
                if owner == os.getpid() and time.monotonic() - since < _IDLE_TIMEOUT and _is_open(sock):
                    return sock
                sock.close()
        return None

    def _connect(self, deadline: float) -> socket.socket:
        try:
            timeout = min(_CONNECT_TIMEOUT, max(deadline - time.monotonic(), 0.001))
            sock = socket.create_connection((self._host, self._port), timeout)
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            if hasattr(socket, "TCP_KEEPIDLE"):
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, _KEEPALIVE_AFTER)
            if self._tls:
                sock = self._tls.wrap_socket(sock, server_hostname=self._host)
        except OSError as error:
            raise UnsentError(str(error)) from error
        self.reached = True
        return sock

    def close(self) -> None:
        with self._mutex:
            while self._idle:
                self._idle.pop()[0].close()
