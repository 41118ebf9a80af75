// What rowmill serves of HBase's Thrift 2 interface. The names of the calls, and the numbers and types of the
// fields, are HBase's; nothing else travels. Fields that only tune HBase are left out, and so are skipped.
// An enumeration is an i32 here, since any number may arrive.
namespace cpp rowmill.thrift.v2

typedef map<binary, binary> Attributes

exception Failure { 1: optional string message, 2: optional bool can_retry }
exception BadArgument { 1: optional string message }

struct TimeRange { 1: required i64 min, 2: required i64 max }
struct Column { 1: required binary family, 2: optional binary qualifier, 3: optional i64 timestamp }
struct Labels { 1: optional list<string> names }
struct Visibility { 1: optional string expression }

struct Cell {
  1: required binary family
  2: required binary qualifier
  3: required binary value
  4: optional i64 timestamp
  5: optional binary tags
  6: optional i8 kind
}

struct Row { 1: optional binary key, 2: required list<Cell> cells, 3: optional bool stale, 4: optional bool partial }

struct Get {
  1: required binary row
  2: optional list<Column> columns
  3: optional i64 timestamp
  4: optional TimeRange times
  5: optional i32 versions = 1
  6: optional binary filter
  7: optional Attributes attributes
  8: optional Labels labels
  12: optional i32 family_limit = -1
  13: optional i32 family_offset = 0
  14: optional bool existence_only
  15: optional binary java_filter
}

struct Scan {
  1: optional binary start
  2: optional binary stop
  3: optional list<Column> columns
  5: optional i32 versions = 1
  6: optional TimeRange times
  7: optional binary filter
  8: optional i32 cells_per_result
  9: optional Attributes attributes
  10: optional Labels labels
  11: optional bool reversed
  13: optional map<binary, TimeRange> family_times
  15: optional i32 limit
  18: optional binary java_filter
}

struct Put {
  1: required binary row
  2: required list<Cell> cells
  3: optional i64 timestamp
  5: optional Attributes attributes
  7: optional Visibility visibility
}

struct Delete {
  1: required binary row
  2: optional list<Column> columns
  3: optional i64 timestamp
  // 0: a column's version; 1: its versions up to a time; 2: a family up to a time; 3: a family at a time
  4: optional i32 kind = 1
  6: optional Attributes attributes
}

union Change { 1: Put put, 2: Delete removal }
struct RowChanges { 1: required binary row, 2: required list<Change> changes }

struct Amount { 1: required binary family, 2: required binary qualifier, 3: optional i64 amount = 1 }

struct Increment {
  1: required binary row
  2: required list<Amount> amounts
  4: optional Attributes attributes
  6: optional Visibility visibility
  7: optional bool wants_result = true
}

struct Append {
  1: required binary row
  2: required list<Cell> suffixes
  3: optional Attributes attributes
  5: optional Visibility visibility
  6: optional bool wants_result = true
}

struct TableName { 1: optional binary space, 2: required binary name }

struct Family {
  1: required binary name
  2: optional Attributes attributes
  9: optional i32 keeps_deleted_cells
  10: optional i32 versions
  11: optional i32 min_versions
  12: optional i32 replication_scope
  13: optional i32 ttl_seconds
}

struct Table { 1: required TableName name, 2: optional list<Family> families, 3: optional Attributes attributes }
struct Namespace { 1: required string name, 2: optional map<string, string> settings }

struct Server { 1: required string host, 2: optional i32 port, 3: optional i64 start_code = 0 }

struct Region {
  1: required i64 id
  2: required binary table
  3: optional binary start
  4: optional binary stop
  5: optional bool offline = false
  6: optional bool is_split = false
  7: optional i32 replica = 0
}

struct Location { 1: required Server server, 2: required Region region }

service Thrift2 {
  Row get(1: binary table, 2: Get get) throws (1: Failure f)
  list<Row> getMultiple(1: binary table, 2: list<Get> gets) throws (1: Failure f)
  bool exists(1: binary table, 2: Get get) throws (1: Failure f)
  list<bool> existsAll(1: binary table, 2: list<Get> gets) throws (1: Failure f)
  i32 openScanner(1: binary table, 2: Scan scan) throws (1: Failure f)
  list<Row> getScannerRows(1: i32 scanner, 2: i32 count = 1) throws (1: Failure f, 2: BadArgument b)
  void closeScanner(1: i32 scanner) throws (1: Failure f, 2: BadArgument b)
  list<Row> getScannerResults(1: binary table, 2: Scan scan, 3: i32 count = 1) throws (1: Failure f)

  void put(1: binary table, 2: Put put) throws (1: Failure f)
  void putMultiple(1: binary table, 2: list<Put> puts) throws (1: Failure f)
  void deleteSingle(1: binary table, 2: Delete removal) throws (1: Failure f)
  list<Delete> deleteMultiple(1: binary table, 2: list<Delete> removals) throws (1: Failure f)
  void mutateRow(1: binary table, 2: RowChanges changes) throws (1: Failure f)
  Row increment(1: binary table, 2: Increment increment) throws (1: Failure f)
  Row append(1: binary table, 2: Append append) throws (1: Failure f)
  bool checkAndPut(1: binary table, 2: binary row, 3: binary family, 4: binary qualifier, 5: binary expected,
    6: Put put) throws (1: Failure f)
  bool checkAndDelete(1: binary table, 2: binary row, 3: binary family, 4: binary qualifier, 5: binary expected,
    6: Delete removal) throws (1: Failure f)
  // The relation of `expected` to the stored value, from 0 to 5: < <= = != >= >
  bool checkAndMutate(1: binary table, 2: binary row, 3: binary family, 4: binary qualifier, 5: i32 relation,
    6: binary expected, 7: RowChanges changes) throws (1: Failure f)

  bool tableExists(1: TableName table) throws (1: Failure f)
  Table getTableDescriptor(1: TableName table) throws (1: Failure f)
  list<Table> getTableDescriptors(1: list<TableName> tables) throws (1: Failure f)
  list<Table> getTableDescriptorsByPattern(1: string regex) throws (1: Failure f)
  list<Table> getTableDescriptorsByNamespace(1: string space) throws (1: Failure f)
  list<TableName> getTableNamesByPattern(1: string regex) throws (1: Failure f)
  list<TableName> getTableNamesByNamespace(1: string space) throws (1: Failure f)
  void createTable(1: Table table, 2: list<binary> splits) throws (1: Failure f)
  void modifyTable(1: Table table) throws (1: Failure f)
  void deleteTable(1: TableName table) throws (1: Failure f)
  void truncateTable(1: TableName table) throws (1: Failure f)
  void enableTable(1: TableName table) throws (1: Failure f)
  void disableTable(1: TableName table) throws (1: Failure f)
  bool isTableEnabled(1: TableName table) throws (1: Failure f)
  bool isTableDisabled(1: TableName table) throws (1: Failure f)
  bool isTableAvailable(1: TableName table) throws (1: Failure f)
  bool isTableAvailableWithSplit(1: TableName table, 2: list<binary> splits) throws (1: Failure f)
  void addColumnFamily(1: TableName table, 2: Family family) throws (1: Failure f)
  void modifyColumnFamily(1: TableName table, 2: Family family) throws (1: Failure f)
  void deleteColumnFamily(1: TableName table, 2: binary family) throws (1: Failure f)
  Location getRegionLocation(1: binary table, 2: binary row) throws (1: Failure f)
  list<Location> getAllRegionLocations(1: binary table) throws (1: Failure f)

  void createNamespace(1: Namespace space) throws (1: Failure f)
  void modifyNamespace(1: Namespace space) throws (1: Failure f)
  void deleteNamespace(1: string space) throws (1: Failure f)
  Namespace getNamespaceDescriptor(1: string space) throws (1: Failure f)
  list<Namespace> listNamespaceDescriptors() throws (1: Failure f)
  list<string> listNamespaces() throws (1: Failure f)
  i32 getThriftServerType()
  string getClusterId()
}
