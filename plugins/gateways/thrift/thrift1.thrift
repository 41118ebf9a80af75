// What rowmill serves of HBase's Thrift 1 interface. The names of the calls, and the numbers and types of the
// fields, are HBase's; nothing else travels. Fields that only tune HBase are left out, and so are skipped.
// A column is FAMILY or FAMILY:QUALIFIER.
namespace cpp rowmill.thrift.v1

typedef map<binary, binary> Attributes

exception Failure { 1: string message, 2: bool can_retry }
exception BadArgument { 1: string message }
exception NameTaken { 1: string message }

struct Cell { 1: binary value, 2: i64 timestamp }
struct NamedCell { 1: binary column, 2: Cell cell }
struct Row { 1: binary key, 2: optional map<binary, Cell> cells, 3: optional list<NamedCell> sorted_cells }

struct Change { 1: bool deletes = false, 2: binary column, 3: binary value }
struct RowChanges { 1: binary row, 2: list<Change> changes }
struct Increment { 1: binary table, 2: binary row, 3: binary column, 4: i64 amount }
struct Append { 1: binary table, 2: binary row, 3: list<binary> columns, 4: list<binary> suffixes }

struct Scan {
  1: optional binary start
  2: optional binary stop
  3: optional i64 before
  4: optional list<binary> columns
  6: optional binary filter
  7: optional i32 cells_per_result
  8: optional bool sorted
  9: optional bool reversed
}

struct Family {
  1: binary name
  2: i32 versions = 3
  // These six are ignored, but clients expect to be told of them.
  3: string compression = "NONE"
  4: bool in_memory = false
  5: string bloom_filter = "NONE"
  6: i32 bloom_bits = 0
  7: i32 bloom_hashes = 0
  8: bool cached = false
  9: i32 ttl_seconds = 2147483647
}

struct Region {
  1: binary start
  2: binary stop
  3: i64 id
  4: binary name
  5: i8 version = 1
  6: binary host
  7: i32 port
}

service Thrift1 {
  list<Cell> get(1: binary table, 2: binary row, 3: binary column, 4: Attributes attributes) throws (1: Failure f)
  list<Cell> getVer(1: binary table, 2: binary row, 3: binary column, 4: i32 versions, 5: Attributes attributes)
    throws (1: Failure f)
  list<Cell> getVerTs(1: binary table, 2: binary row, 3: binary column, 4: i64 before, 5: i32 versions,
    6: Attributes attributes) throws (1: Failure f)
  list<Row> getRow(1: binary table, 2: binary row, 3: Attributes attributes) throws (1: Failure f)
  list<Row> getRowTs(1: binary table, 2: binary row, 3: i64 before, 4: Attributes attributes) throws (1: Failure f)
  list<Row> getRowWithColumns(1: binary table, 2: binary row, 3: list<binary> columns, 4: Attributes attributes)
    throws (1: Failure f)
  list<Row> getRowWithColumnsTs(1: binary table, 2: binary row, 3: list<binary> columns, 4: i64 before,
    5: Attributes attributes) throws (1: Failure f)
  list<Row> getRows(1: binary table, 2: list<binary> rows, 3: Attributes attributes) throws (1: Failure f)
  list<Row> getRowsTs(1: binary table, 2: list<binary> rows, 3: i64 before, 4: Attributes attributes)
    throws (1: Failure f)
  list<Row> getRowsWithColumns(1: binary table, 2: list<binary> rows, 3: list<binary> columns,
    4: Attributes attributes) throws (1: Failure f)
  list<Row> getRowsWithColumnsTs(1: binary table, 2: list<binary> rows, 3: list<binary> columns, 4: i64 before,
    5: Attributes attributes) throws (1: Failure f)

  i32 scannerOpenWithScan(1: binary table, 2: Scan scan, 3: Attributes attributes) throws (1: Failure f)
  i32 scannerOpen(1: binary table, 2: binary start, 3: list<binary> columns, 4: Attributes attributes)
    throws (1: Failure f)
  i32 scannerOpenTs(1: binary table, 2: binary start, 3: list<binary> columns, 4: i64 before,
    5: Attributes attributes) throws (1: Failure f)
  i32 scannerOpenWithStop(1: binary table, 2: binary start, 3: binary stop, 4: list<binary> columns,
    5: Attributes attributes) throws (1: Failure f)
  i32 scannerOpenWithStopTs(1: binary table, 2: binary start, 3: binary stop, 4: list<binary> columns,
    5: i64 before, 6: Attributes attributes) throws (1: Failure f)
  i32 scannerOpenWithPrefix(1: binary table, 2: binary prefix, 3: list<binary> columns, 4: Attributes attributes)
    throws (1: Failure f)
  list<Row> scannerGet(1: i32 scanner) throws (1: Failure f, 2: BadArgument b)
  list<Row> scannerGetList(1: i32 scanner, 2: i32 count) throws (1: Failure f, 2: BadArgument b)
  void scannerClose(1: i32 scanner) throws (1: Failure f, 2: BadArgument b)

  void mutateRow(1: binary table, 2: binary row, 3: list<Change> changes, 4: Attributes attributes)
    throws (1: Failure f, 2: BadArgument b)
  void mutateRowTs(1: binary table, 2: binary row, 3: list<Change> changes, 4: i64 timestamp,
    5: Attributes attributes) throws (1: Failure f, 2: BadArgument b)
  void mutateRows(1: binary table, 2: list<RowChanges> rows, 3: Attributes attributes)
    throws (1: Failure f, 2: BadArgument b)
  void mutateRowsTs(1: binary table, 2: list<RowChanges> rows, 3: i64 timestamp, 4: Attributes attributes)
    throws (1: Failure f, 2: BadArgument b)
  bool checkAndPut(1: binary table, 2: binary row, 3: binary column, 5: binary expected, 6: Change change,
    7: Attributes attributes) throws (1: Failure f, 2: BadArgument b)
  void deleteAll(1: binary table, 2: binary row, 3: binary column, 4: Attributes attributes) throws (1: Failure f)
  void deleteAllTs(1: binary table, 2: binary row, 3: binary column, 4: i64 up_to, 5: Attributes attributes)
    throws (1: Failure f)
  void deleteAllRow(1: binary table, 2: binary row, 3: Attributes attributes) throws (1: Failure f)
  void deleteAllRowTs(1: binary table, 2: binary row, 3: i64 up_to, 4: Attributes attributes) throws (1: Failure f)
  i64 atomicIncrement(1: binary table, 2: binary row, 3: binary column, 4: i64 amount)
    throws (1: Failure f, 2: BadArgument b)
  void increment(1: Increment increment) throws (1: Failure f)
  void incrementRows(1: list<Increment> increments) throws (1: Failure f)
  list<Cell> append(1: Append append) throws (1: Failure f)

  list<binary> getTableNames() throws (1: Failure f)
  map<binary, bool> getTableNamesWithIsTableEnabled() throws (1: Failure f)
  void createTable(1: binary table, 2: list<Family> families) throws (1: Failure f, 2: BadArgument b, 3: NameTaken n)
  void deleteTable(1: binary table) throws (1: Failure f)
  void enableTable(1: binary table) throws (1: Failure f)
  void disableTable(1: binary table) throws (1: Failure f)
  bool isTableEnabled(1: binary table) throws (1: Failure f)
  bool isTableAvailable(1: binary table) throws (1: Failure f)
  void compact(1: binary table_or_region) throws (1: Failure f)
  void majorCompact(1: binary table_or_region) throws (1: Failure f)
  map<binary, Family> getColumnDescriptors(1: binary table) throws (1: Failure f)
  list<Region> getTableRegions(1: binary table) throws (1: Failure f)
  Region getRegionInfo(1: binary table_comma_row_comma_id) throws (1: Failure f)
  i32 getThriftServerType()
  string getClusterId()
}
