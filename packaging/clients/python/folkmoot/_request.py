"""One call, over all its attempts."""

import json
import re
import secrets
import time
from collections.abc import Mapping
from datetime import datetime, timedelta

from ._operations import READS, SECRETS, WRITES

_UNITS = {"d": 86400, "h": 3600, "ms": 1e-3, "m": 60, "s": 1, "us": 1e-6, "µs": 1e-6, "ns": 1e-9, "": 1}
_PART = re.compile(rf"(\d+\.?\d*|\.\d+)({'|'.join(_UNITS)})")
_LONGEST_WAIT = 86400


def seconds(duration: object) -> float:
    """Read a duration. A malformed one is left for the member to refuse."""
    if isinstance(duration, timedelta):
        return duration.total_seconds()
    if not isinstance(duration, str | int | float):
        return 0
    try:
        return max(0, float(duration))
    except ValueError:
        return sum(float(number) * _UNITS[unit] for number, unit in _PART.findall(str(duration).lower()))


def _plain(value: object) -> object:
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, datetime):
        return value.astimezone().isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")


_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain).encode


class Request:
    """The input is encoded once, so that every attempt sends the same."""

    def __init__(self, operation: str, fields: Mapping[str, object], add_id: bool) -> None:
        fields = dict(fields)
        if add_id and operation in WRITES:
            fields.setdefault("request_id", secrets.token_hex(16))
        self.operation = operation
        self.reads = operation in READS
        # With either of these fields, the node makes no secret.
        self.secret = None if fields.get("token_hash") or fields.get("dry_run") else SECRETS.get(operation)
        self.id = fields.get("request_id")
        self.repeatable = self.reads or bool(self.id)
        self.began = time.monotonic()
        self.wait = min(seconds(fields.get("wait")), _LONGEST_WAIT)
        self.body = _encode(fields).encode()

    def body_for_retry(self) -> bytes:
        """Ask only for what is left of the wait."""
        if not self.wait:
            return self.body
        left = max(self.began + self.wait - time.monotonic(), 0)
        return _encode(json.loads(self.body) | {"wait": round(left, 3)}).encode()
