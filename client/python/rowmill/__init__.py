"""The client of a rowmill store. `connect` is the way in."""

from ._batch import Batch
from ._changes import Change, Outcome, When
from ._errors import (
    ConflictError,
    DamagedError,
    DeniedError,
    Error,
    ErrorCode,
    InvalidError,
    NotFoundError,
    UnavailableError,
    UncertainError,
)
from ._jobs import Job, JobError, JobOptions
from ._messages import (
    ALL_VERSIONS,
    Deployed,
    Family,
    JobState,
    JobStatus,
    NodeStatus,
    PluginInfo,
    RegionInfo,
    SnapshotInfo,
    TableInfo,
    Type,
    WorkProgress,
)
from ._pages import Cell
from ._selection import Selection, quote
from ._store import Store, connect
from ._table import Table

__all__ = [
    "ALL_VERSIONS",
    "Batch",
    "Cell",
    "Change",
    "ConflictError",
    "DamagedError",
    "DeniedError",
    "Deployed",
    "Error",
    "ErrorCode",
    "Family",
    "InvalidError",
    "Job",
    "JobError",
    "JobOptions",
    "JobState",
    "JobStatus",
    "NodeStatus",
    "NotFoundError",
    "Outcome",
    "PluginInfo",
    "RegionInfo",
    "Selection",
    "SnapshotInfo",
    "Store",
    "Table",
    "TableInfo",
    "Type",
    "UnavailableError",
    "UncertainError",
    "When",
    "WorkProgress",
    "connect",
    "quote",
]
