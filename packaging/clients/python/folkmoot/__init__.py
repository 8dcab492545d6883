"""A typed client of a Folkmoot cluster. Start with Client."""

from . import types
from ._client import Client, NoTaskError
from ._lease import Claim, LeaseLostError, Lock
from .errors import (
    ConflictError,
    DeniedError,
    FolkmootError,
    FullError,
    InvalidError,
    NotFoundError,
    PreconditionError,
    TooLargeError,
    UnauthenticatedError,
    UnavailableError,
    UnknownError,
)

__all__ = [
    "Claim",
    "Client",
    "ConflictError",
    "DeniedError",
    "FolkmootError",
    "FullError",
    "InvalidError",
    "LeaseLostError",
    "Lock",
    "NoTaskError",
    "NotFoundError",
    "PreconditionError",
    "TooLargeError",
    "UnauthenticatedError",
    "UnavailableError",
    "UnknownError",
    "types",
]
