"""One exception for each error code of the protocol."""

from enum import IntEnum


class ErrorCode(IntEnum):
    FAILED = 1
    INVALID = 2
    NOT_FOUND = 3
    CONFLICT = 4
    DAMAGED = 5
    UNAVAILABLE = 6
    UNCERTAIN = 7
    DENIED = 8


class Error(Exception):
    """Any failure of rowmill's. Raised as itself when the system or a job failed."""

    code = ErrorCode.FAILED


class InvalidError(Error, ValueError):
    """Bad input."""

    code = ErrorCode.INVALID


class NotFoundError(Error, LookupError):
    """No such store, table, family, job or file."""

    code = ErrorCode.NOT_FOUND


class ConflictError(Error):
    """Something is not in the state that the call needs."""

    code = ErrorCode.CONFLICT


class DamagedError(Error):
    """Stored bytes are not what was written."""

    code = ErrorCode.DAMAGED


class UnavailableError(Error):
    """The daemon is gone or cannot be started."""

    code = ErrorCode.UNAVAILABLE


class UncertainError(Error):
    """The call may or may not have taken effect."""

    code = ErrorCode.UNCERTAIN


class DeniedError(Error):
    """The key, or its role, does not allow the call."""

    code = ErrorCode.DENIED


_BY_CODE = {kind.code: kind for kind in Error.__subclasses__()}


def error_of(code: ErrorCode, message: str) -> Error:
    return _BY_CODE.get(code, Error)(message)
