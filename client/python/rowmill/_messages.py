"""The messages of docs/protocol.md. A `str` field holds any bytes, by way of surrogate escapes."""

import builtins
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from typing import Any, ClassVar, Generic, Optional, TypeVar

from ._errors import ErrorCode

NOW = 2**63 - 1
ALL_VERSIONS = 2**32 - 1


class Type(IntEnum):
    STRING = 0
    BOOL = 1
    SHORT = 2
    INT = 3
    LONG = 4
    FLOAT = 5
    DOUBLE = 6


class CellKind(IntEnum):
    PUT = 4
    DELETE_VERSION = 8
    DELETE_FAMILY_VERSION = 10
    DELETE_COLUMN = 12
    DELETE_FAMILY = 14


class Relation(IntEnum):
    EQUAL = 0
    NOT_EQUAL = 1
    LESS = 2
    LESS_OR_EQUAL = 3
    GREATER = 4
    GREATER_OR_EQUAL = 5


class UpdateKind(IntEnum):
    INCREMENT = 0
    APPEND = 1


class OutputMode(IntEnum):
    FRESH = 0
    MERGE = 1
    REPLACE = 2


class JobState(IntEnum):
    PLANNING = 0
    MAPPING = 1
    REDUCING = 2
    COMMITTING = 3
    SUCCEEDED = 4
    FAILED = 5
    KILLED = 6


class Role(IntEnum):
    READ = 0
    WRITE = 1
    ADMIN = 2


class Recovery(Enum):
    """What becomes of a request whose daemon goes away before it answers."""

    WRITE = auto()  # sent again as a retry, which applies once
    REPEAT = auto()  # sent again as it was
    CHANGE = auto()  # fails as uncertain
    SESSION = auto()  # fails as unavailable: it means nothing to another daemon


MESSAGES: dict[str, type["Message"]] = {}


class Message:
    message_type: ClassVar[str]
    recovery: ClassVar[Recovery]

    def __init_subclass__(cls, name: str = "", recovery: Recovery = Recovery.CHANGE) -> None:
        super().__init_subclass__()
        cls.message_type, cls.recovery = name, recovery
        if name:
            MESSAGES[name] = cls


Reply = TypeVar("Reply", bound=Message)


class Request(Message, Generic[Reply]):
    """A message that the daemon answers with a Reply or a Failure."""


# Structures


@dataclass
class KeyRange:
    start: bytes = b""
    stop: bytes = b""


@dataclass
class ColumnSelector:
    family: str = ""
    qualifier: Optional[bytes] = None


@dataclass
class Family:
    name: str = ""
    versions: int = 1
    min_versions: int = 0
    ttl_seconds: Optional[int] = None
    types: dict[str, Type] = field(default_factory=dict)


@dataclass
class Schema:
    families: list[Family] = field(default_factory=list)


@dataclass
class FamilyChange:
    name: str = ""
    versions: Optional[int] = None
    min_versions: Optional[int] = None
    ttl_seconds: Optional[int] = None
    types: dict[str, Optional[Type]] = field(default_factory=dict)


@dataclass
class SchemaChange:
    dropped_families: list[str] = field(default_factory=list)
    families: list[FamilyChange] = field(default_factory=list)


@dataclass
class RegionInfo:
    id: int = 0
    range: KeyRange = field(default_factory=KeyRange)
    segments: int = 0
    segment_bytes: int = 0
    memtable_bytes: int = 0
    primary: str = ""
    in_sync: list[str] = field(default_factory=list)
    replicas: list[str] = field(default_factory=list)


@dataclass
class ScanSpec:
    range: KeyRange = field(default_factory=KeyRange)
    columns: list[ColumnSelector] = field(default_factory=list)
    filters: list[bytes] = field(default_factory=list)
    versions: int = 1
    min_timestamp: int = 0
    max_timestamp: int = NOW
    reversed: bool = False


@dataclass
class Mutation:
    kind: CellKind = CellKind.PUT
    family: str = ""
    qualifier: bytes = b""
    timestamp: int = NOW
    value: bytes = b""


@dataclass
class RowMutations:
    row: bytes = b""
    mutations: list[Mutation] = field(default_factory=list)


@dataclass
class Condition:
    family: str = ""
    qualifier: bytes = b""
    relation: Relation = Relation.EQUAL
    value: bytes = b""
    filter: bytes = b""


@dataclass
class Update:
    kind: UpdateKind = UpdateKind.INCREMENT
    family: str = ""
    qualifier: bytes = b""
    amount: int = 0
    suffix: bytes = b""


@dataclass
class RowOperation:
    row: bytes = b""
    condition: Optional[Condition] = None
    mutations: list[Mutation] = field(default_factory=list)
    updates: list[Update] = field(default_factory=list)


@dataclass
class RowResult:
    row: bytes = b""
    applied: bool = True
    values: list[bytes] = field(default_factory=list)


@dataclass
class SnapshotInfo:
    snapshot: str = ""
    table: str = ""
    taken_at: int = 0
    bytes: int = 0
    problem: str = ""


@dataclass
class Location:
    format: str = ""
    name: str = ""
    stream: str = ""


@dataclass
class PluginParameter:
    name: str = ""
    fallback: Optional[str] = None
    help: str = ""
    is_side_file: bool = False


@dataclass
class PluginInfo:
    name: str = ""
    kind: str = ""
    path: str = ""
    problem: str = ""
    parameters: list[PluginParameter] = field(default_factory=list)


@dataclass
class DeployedFile:
    name: str = ""
    size: int = 0


# Answers


@dataclass
class Done(Message, name="done"):
    pass


@dataclass
class Failure(Message, name="failure"):
    code: ErrorCode = ErrorCode.FAILED
    message: str = ""


@dataclass
class Probe(Message, name="probe"):
    pass


@dataclass
class Farewell(Message, name="farewell"):
    ending: bool = False
    pid: int = 0


@dataclass
class TableNames(Message, name="tables"):
    tables: list[str] = field(default_factory=list)


@dataclass
class TableInfo(Message, name="table"):
    table: str = ""
    enabled: bool = True
    schema: Schema = field(default_factory=Schema)
    regions: list[RegionInfo] = field(default_factory=list)


@dataclass
class WorkProgress(Message, name="work_progress"):
    done: int = 0
    total: int = 0


@dataclass
class Results(Message, name="results"):
    results: list[RowResult] = field(default_factory=list)
    failures: dict[int, Failure] = field(default_factory=dict)


@dataclass
class Page(Message, name="page"):
    cells: list[Any] = field(default_factory=lambda: [0])
    scanner: int = 0
    version: int = 0


@dataclass
class RowCount(Message, name="row_count"):
    rows: int = 0


@dataclass
class SnapshotList(Message, name="snapshots"):
    snapshots: list[SnapshotInfo] = field(default_factory=list)


@dataclass
class SnapshotName(Message, name="snapshot_name"):
    snapshot: str = ""


@dataclass
class Faults(Message, name="faults"):
    faults: list[str] = field(default_factory=list)


@dataclass
class JobStatus(Message, name="job"):
    id: int = 0
    job: str = ""
    state: JobState = JobState.PLANNING
    inputs: list[Location] = field(default_factory=list)
    outputs: list[Location] = field(default_factory=list)
    started_at: int = 0
    elapsed_milliseconds: int = 0
    done: int = 0
    total: int = 0
    counters: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    error: str = ""

    @property
    def ended(self) -> bool:
        return self.state >= JobState.SUCCEEDED


@dataclass
class JobLog(Message, name="job_log"):
    text: str = ""


@dataclass
class JobList(Message, name="jobs"):
    jobs: list[JobStatus] = field(default_factory=list)


@dataclass
class PluginList(Message, name="plugins"):
    plugins: list[PluginInfo] = field(default_factory=list)


@dataclass
class Deployed(Message, name="deployed"):
    plugins: list[PluginInfo] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass
class NodeStatus(Message, name="node"):
    version: str = ""
    folder: str = ""
    pid: int = 0
    on_demand: bool = False
    uptime_milliseconds: int = 0
    tables: int = 0
    regions: int = 0
    segment_bytes: int = 0
    memtable_bytes: int = 0
    running_jobs: int = 0


# A cluster


@dataclass
class NodeInfo:
    address: str = ""
    state: str = ""
    master: bool = False
    draining: bool = False
    regions: int = 0
    primaries: int = 0


@dataclass
class RegionTrouble:
    table: str = ""
    region: int = 0
    has_primary: bool = False
    in_sync: int = 0
    wanted: int = 0


@dataclass
class ClusterStatus(Message, name="cluster"):
    nodes: list[NodeInfo] = field(default_factory=list)
    troubles: list[RegionTrouble] = field(default_factory=list)
    etcd_problem: str = ""
    problem: str = ""


@dataclass
class GetClusterStatus(Request[ClusterStatus], name="cluster_status", recovery=Recovery.REPEAT):
    pass


@dataclass
class DrainNode(Request[Done], name="drain", recovery=Recovery.REPEAT):
    node: str = ""
    cancel: bool = False


# Access over TCP


@dataclass
class Addresses(Message, name="addresses"):
    nodes: list[str] = field(default_factory=list)


@dataclass
class ListAddresses(Request[Addresses], name="list_addresses", recovery=Recovery.SESSION):
    pass


@dataclass
class Closing(Message, name="closing"):
    last_request: int = 0


@dataclass
class Grant(Request[Done], name="grant", recovery=Recovery.REPEAT):
    name: str = ""
    role: Role = Role.READ
    public_key: str = ""


@dataclass
class Revoke(Request[Done], name="revoke"):
    name: str = ""


@dataclass
class GrantList(Message, name="grants"):
    grants: list[Grant] = field(default_factory=list)


@dataclass
class ListGrants(Request[GrantList], name="list_grants", recovery=Recovery.REPEAT):
    pass


# Requests


@dataclass
class Hello(Request[Done], name="hello", recovery=Recovery.SESSION):
    client: int = 0


@dataclass
class Goodbye(Request[Farewell], name="goodbye", recovery=Recovery.SESSION):
    pass


@dataclass
class CreateTable(Request[Done], name="create"):
    table: str = ""
    schema: Schema = field(default_factory=Schema)
    splits: list[bytes] = field(default_factory=list)


@dataclass
class ListTables(Request[TableNames], name="list", recovery=Recovery.REPEAT):
    pass


@dataclass
class DescribeTable(Request[TableInfo], name="describe", recovery=Recovery.REPEAT):
    table: str = ""


@dataclass
class AlterTable(Request[Done], name="alter"):
    table: str = ""
    change: SchemaChange = field(default_factory=SchemaChange)


@dataclass
class SplitTable(Request[Done], name="split"):
    table: str = ""
    row: Optional[bytes] = None


@dataclass
class SetTableEnabled(Request[Done], name="set_enabled"):
    table: str = ""
    enabled: bool = True


@dataclass
class DropTable(Request[Done], name="drop"):
    table: str = ""


@dataclass
class TruncateTable(Request[Done], name="truncate"):
    table: str = ""


@dataclass
class FlushTable(Request[Done], name="flush"):
    table: str = ""


@dataclass
class CompactTable(Request[Done], name="compact"):
    table: str = ""


@dataclass
class Mutate(Request[Done], name="mutate", recovery=Recovery.WRITE):
    table: str = ""
    rows: list[RowMutations] = field(default_factory=list)
    retry_of: Optional[int] = None


@dataclass
class Operate(Request[Results], name="operate", recovery=Recovery.WRITE):
    table: str = ""
    operations: list[RowOperation] = field(default_factory=list)
    retry_of: Optional[int] = None


@dataclass
class Scan(Request[Page], name="scan", recovery=Recovery.REPEAT):
    table: str = ""
    scan: ScanSpec = field(default_factory=ScanSpec)
    limit: Optional[int] = None
    rows: list[bytes] = field(default_factory=list)
    version: Optional[int] = None


@dataclass
class NextPage(Request[Page], name="next_page", recovery=Recovery.SESSION):
    scanner: int = 0


@dataclass
class CloseScan(Request[Done], name="close_scan", recovery=Recovery.SESSION):
    scanner: int = 0


@dataclass
class CountRows(Request[RowCount], name="count", recovery=Recovery.REPEAT):
    table: str = ""
    scan: ScanSpec = field(default_factory=ScanSpec)


@dataclass
class CreateSnapshot(Request[Done], name="create_snapshot"):
    snapshot: str = ""
    table: str = ""


@dataclass
class ListSnapshots(Request[SnapshotList], name="list_snapshots", recovery=Recovery.REPEAT):
    pass


@dataclass
class RestoreSnapshot(Request[Done], name="restore_snapshot"):
    snapshot: str = ""


@dataclass
class CloneSnapshot(Request[Done], name="clone_snapshot"):
    snapshot: str = ""
    table: str = ""


@dataclass
class ExportSnapshot(Request[Done], name="export_snapshot"):
    snapshot: str = ""
    path: str = ""


@dataclass
class ImportSnapshot(Request[SnapshotName], name="import_snapshot"):
    path: str = ""
    snapshot: str = ""


@dataclass
class DropSnapshot(Request[Done], name="drop_snapshot"):
    snapshot: str = ""


@dataclass
class CheckStore(Request[Faults], name="check"):
    pass


@dataclass
class RunJob(Request[JobStatus], name="run"):
    job: str = ""
    inputs: list[Location] = field(default_factory=list)
    outputs: list[Location] = field(default_factory=list)
    mode: OutputMode = OutputMode.FRESH
    allow_empty: bool = False
    add_families: bool = False
    directory: str = ""
    parameters: dict[str, str] = field(default_factory=dict)
    file_options: dict[str, str] = field(default_factory=dict)
    side_files: dict[str, Location] = field(default_factory=dict)
    scan: ScanSpec = field(default_factory=lambda: ScanSpec(versions=ALL_VERSIONS))
    reducers: int = 0
    workers: int = 1
    combine: bool = True
    memory_bytes: int = 0
    timeout_seconds: int = 60
    token: int = 0


@dataclass
class DetachJob(Request[Done], name="detach", recovery=Recovery.SESSION):
    id: int = 0


@dataclass
class WatchJob(Request[JobStatus], name="watch_job", recovery=Recovery.REPEAT):
    id: int = 0


@dataclass
class ReadJobLog(Request[JobLog], name="read_job_log", recovery=Recovery.REPEAT):
    id: int = 0


@dataclass
class KillJob(Request[Done], name="kill"):
    id: int = 0


@dataclass
class ListJobs(Request[JobList], name="list_jobs", recovery=Recovery.REPEAT):
    id: Optional[int] = None


@dataclass
class ListPlugins(Request[PluginList], name="list_plugins", recovery=Recovery.REPEAT):
    pass


@dataclass
class DeployPlugin(Request[Deployed], name="deploy"):
    upload: int = 0
    files: list[DeployedFile] = field(default_factory=list)
    offset: int = 0
    bytes: builtins.bytes = b""


@dataclass
class GetStatus(Request[NodeStatus], name="status", recovery=Recovery.REPEAT):
    pass


# Files over TCP


class Codec(IntEnum):
    NONE = 0
    LZ4 = 1
    ZLIB = 2


@dataclass
class ListedFile:
    path: str = ""
    bytes: int = 0
    executable: bool = False
    shared: str = ""


@dataclass
class FilePart:
    file: int = 0
    offset: int = 0
    bytes: int = 0


@dataclass
class SharedPathList(Message, name="shared_paths"):
    paths: list[str] = field(default_factory=list)


@dataclass
class FileList(Message, name="files"):
    files: list[ListedFile] = field(default_factory=list)
    directory: str = ""
    sources: dict[str, list[str]] = field(default_factory=dict)


@dataclass
class Piece(Message, name="piece"):
    codec: Codec = Codec.NONE
    bytes: builtins.bytes = b""


@dataclass
class ListSharedPaths(Request[SharedPathList], name="list_shared_paths", recovery=Recovery.REPEAT):
    pass


@dataclass
class BeginUpload(Request[Done], name="begin_upload", recovery=Recovery.REPEAT):
    token: int = 0
    list: FileList = field(default_factory=FileList)
    streams_output: bool = False


@dataclass
class Upload(Request[Done], name="upload", recovery=Recovery.REPEAT):
    token: int = 0
    parts: list[FilePart] = field(default_factory=list)
    piece: Piece = field(default_factory=Piece)


@dataclass
class ImportUpload(Request[SnapshotName], name="import_upload"):
    token: int = 0
    path: str = ""
    snapshot: str = ""


@dataclass
class OfferSnapshot(Request[Done], name="offer_snapshot", recovery=Recovery.REPEAT):
    token: int = 0
    snapshot: str = ""


@dataclass
class BeginDownload(Request[FileList], name="begin_download", recovery=Recovery.REPEAT):
    token: int = 0


@dataclass
class Download(Request[Piece], name="download", recovery=Recovery.REPEAT):
    token: int = 0
    parts: list[FilePart] = field(default_factory=list)
    codec: Codec = Codec.NONE


@dataclass
class EndTransfer(Request[Done], name="end_transfer", recovery=Recovery.SESSION):
    token: int = 0
