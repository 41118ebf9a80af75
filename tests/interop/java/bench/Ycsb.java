package bench;

import static server.Program.expect;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.AsyncConnection;
import org.apache.hadoop.hbase.client.AsyncTable;
import org.apache.hadoop.hbase.client.BufferedMutator;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Durability;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.filter.FilterList;
import org.apache.hadoop.hbase.filter.FirstKeyOnlyFilter;
import org.apache.hadoop.hbase.filter.KeyOnlyFilter;
import org.apache.hadoop.hbase.util.Bytes;
import server.Program;
import server.Upkeep;

/**
 * bench/store/ycsb.cpp for HBase's asynchronous client: the same rows, choices, checks and figures. Its
 * arguments are ROWS SEED SECONDS.
 */
public final class Ycsb {
  private static final TableName TABLE = TableName.valueOf("bench");
  private static final byte[] FAMILY = {'f'};
  private static final byte[][] FIELDS =
      IntStream.range(0, 10).mapToObj(field -> Bytes.toBytes("field" + field)).toArray(byte[][]::new);
  private static final int VALUE_BYTES = 100;
  private static final int MAX_SCAN_ROWS = 100;
  private static final int IN_FLIGHT = 128;

  private enum Kind { READ, UPDATE, INSERT, SCAN, READ_MODIFY_WRITE }

  private record Workload(char name, Kind usual, Kind other, double usualShare, boolean favoursLatest) {}

  private static final List<Workload> WORKLOADS = List.of(
      new Workload('A', Kind.READ, Kind.UPDATE, 0.5, false),
      new Workload('B', Kind.READ, Kind.UPDATE, 0.95, false),
      new Workload('C', Kind.READ, Kind.READ, 1, false),
      new Workload('F', Kind.READ, Kind.READ_MODIFY_WRITE, 0.5, false),
      new Workload('D', Kind.READ, Kind.INSERT, 0.95, true),
      new Workload('E', Kind.SCAN, Kind.INSERT, 0.95, false));

  /** Starts each value, and decides the rest of it. */
  private record Stamp(long row, int field, int update) {
    byte[] value() {
      var words = ByteBuffer.allocate((VALUE_BYTES + 7) / 8 * 8).order(ByteOrder.LITTLE_ENDIAN);
      words.putLong(row).putInt(field).putInt(update);
      long start = (row * 0xD1B54A32D192ED03L + words.getLong(8)) * 0x9E3779B97F4A7C15L;
      while (words.hasRemaining()) {
        long word = (start + words.position() / 8) * 0xBF58476D1CE4E5B9L;
        words.putLong((word ^ (word >>> 29)) * 0x94D049BB133111EBL);
      }
      return Arrays.copyOf(words.array(), VALUE_BYTES);
    }

    static Stamp of(Cell cell) {
      expect(cell.getValueLength() == VALUE_BYTES, "a value has the wrong size");
      var words = ByteBuffer.wrap(cell.getValueArray(), cell.getValueOffset(), VALUE_BYTES);
      var stamp = new Stamp(words.order(ByteOrder.LITTLE_ENDIAN).getLong(), words.getInt(), words.getInt());
      expect(CellUtil.matchingValue(cell, stamp.value()), "a value has changed");
      return stamp;
    }
  }

  private static final class Operation {
    final long started = System.nanoTime();
    Kind kind;
    long row;
    int rowsWanted = 1;
    CompletableFuture<List<Result>> reading;
    CompletableFuture<Void> writing;
  }

  private final AsyncTable<?> table;
  private final SplittableRandom random;
  private final long loadedRows;
  private final Zipfian popularity = new Zipfian(10_000_000_000L);
  private final List<Stamp> updates = new ArrayList<>();
  private long sentRows;
  private long durableRows;
  private Zipfian recency;
  private byte[] lastLoadedKey;

  private Ycsb(AsyncTable<?> table, long rows, long seed) {
    this.table = table;
    random = new SplittableRandom(seed);
    loadedRows = sentRows = durableRows = rows;
    recency = new Zipfian(rows);
  }

  public static void main(String[] arguments) {
    Program.exitAfter(hbase -> {
      try (AsyncConnection client = ConnectionFactory.createAsyncConnection(hbase.getConfiguration()).get()) {
        var driver = new Ycsb(client.getTable(TABLE), Long.parseLong(arguments[0]), Long.parseLong(arguments[1]));
        double seconds = Double.parseDouble(arguments[2]);
        driver.load(hbase);
        driver.checkRowCount(); // This also fills the block cache.
        driver.run(WORKLOADS.get(0), 6 * seconds); // for the JIT compiler
        for (Workload workload : WORKLOADS) {
          driver.run(workload, seconds);
          long started = System.nanoTime();
          double[] latencies = driver.run(workload, seconds);
          System.out.println(workload.name + " rate\t" + latencies.length / secondsSince(started));
          Arrays.sort(latencies);
          System.out.println(workload.name + " p99\t" + latencies[(int) (0.99 * latencies.length)]);
        }
        driver.checkRowCount();
      }
    });
  }

  private static double secondsSince(long started) {
    return (System.nanoTime() - started) / 1e9;
  }

  /** YCSB's hash: FNV-1a of the number's bytes, as a magnitude. */
  private static long scatter(long number) {
    long hash = 0xCBF29CE484222325L;
    for (int shift = 0; shift < 64; shift += 8) hash = (hash ^ (number >>> shift & 0xFF)) * 0x100000001B3L;
    return Math.abs(hash);
  }

  private static byte[] key(long row) {
    return Bytes.toBytes("user" + scatter(row));
  }

  private static Put newRow(long row) {
    Put put = new Put(key(row));
    for (int field = 0; field < FIELDS.length; ++field) {
      put.addColumn(FAMILY, FIELDS[field], new Stamp(row, field, 0).value());
    }
    return put;
  }

  private void load(Connection hbase) throws IOException, InterruptedException {
    record Keyed(String key, long row) {}
    List<Keyed> order = LongStream.range(0, loadedRows).mapToObj(row -> new Keyed(Bytes.toString(key(row)), row))
        .sorted(Comparator.comparing(Keyed::key)).toList();
    lastLoadedKey = key(order.get(order.size() - 1).row);
    JobDriver.create(hbase.getAdmin(), TABLE, FAMILY, JobDriver.evenSplits(order.stream().map(Keyed::key).toList()));
    try (BufferedMutator writer = hbase.getBufferedMutator(TABLE)) {
      for (Keyed entry : order) writer.mutate(newRow(entry.row).setDurability(Durability.SKIP_WAL));
    }
    Upkeep.compact(hbase.getAdmin(), TABLE, true);
  }

  /** Returns each operation's seconds. */
  private double[] run(Workload workload, double seconds) {
    var latencies = DoubleStream.builder();
    var inFlight = new ArrayDeque<Operation>();
    long started = System.nanoTime();
    do {
      while (inFlight.size() < IN_FLIGHT && secondsSince(started) < seconds) inFlight.add(start(workload));
      Operation oldest = inFlight.remove();
      if (takeReply(oldest)) {
        latencies.add(secondsSince(oldest.started));
      } else {
        inFlight.add(oldest);
      }
    } while (!inFlight.isEmpty());
    return latencies.build().toArray();
  }

  private Operation start(Workload workload) {
    var operation = new Operation();
    operation.kind = random.nextDouble() < workload.usualShare ? workload.usual : workload.other;
    operation.row = workload.favoursLatest ? durableRows - 1 - recency.rank(random.nextDouble())
        : scatter(popularity.rank(random.nextDouble())) % loadedRows;
    switch (operation.kind) {
      case INSERT -> operation.writing = table.put(newRow(sentRows++));
      case UPDATE -> operation.writing = sendUpdate(operation.row);
      case SCAN -> {
        operation.rowsWanted = 1 + random.nextInt(MAX_SCAN_ROWS);
        Scan scan = new Scan().withStartRow(key(operation.row)).setReadType(Scan.ReadType.PREAD);
        operation.reading = table.scanAll(scan.setLimit(operation.rowsWanted).setCaching(operation.rowsWanted));
      }
      default -> operation.reading = table.get(new Get(key(operation.row))).thenApply(List::of);
    }
    return operation;
  }

  private CompletableFuture<Void> sendUpdate(long row) {
    var stamp = new Stamp(row, random.nextInt(FIELDS.length), updates.size() + 1);
    updates.add(stamp);
    return table.put(new Put(key(row)).addColumn(FAMILY, FIELDS[stamp.field], stamp.value()));
  }

  /** Returns whether that ends the operation. */
  private boolean takeReply(Operation operation) {
    if (operation.writing != null) {
      operation.writing.join();
      if (operation.kind == Kind.INSERT) recency = new Zipfian(++durableRows);
      return true;
    }
    check(operation, operation.reading.join());
    if (operation.kind == Kind.READ_MODIFY_WRITE) operation.writing = sendUpdate(operation.row);
    return operation.writing == null;
  }

  private void check(Operation operation, List<Result> rows) {
    byte[] previous = null;
    for (Result result : rows) {
      expect(result.size() == FIELDS.length, "a read did not return whole rows");
      long row = previous == null ? operation.row : Stamp.of(result.rawCells()[0]).row;
      expect(Arrays.compareUnsigned(result.getRow(), previous) > 0 && Arrays.equals(result.getRow(), key(row)),
          "a read returned the wrong row");
      previous = result.getRow();
      for (int field = 0; field < FIELDS.length; ++field) {
        Cell cell = result.rawCells()[field];
        Stamp stamp = Stamp.of(cell);
        expect(stamp.row == row && stamp.field == field && CellUtil.matchingQualifier(cell, FIELDS[field]),
            "a value is in the wrong place");
        expect(stamp.update == 0 || updates.get(stamp.update - 1).equals(stamp), "a value was never written");
      }
    }
    expect(rows.size() == operation.rowsWanted
        || (rows.size() < operation.rowsWanted && Arrays.compareUnsigned(previous, lastLoadedKey) >= 0),
        "a read returned the wrong number of rows");
  }

  private void checkRowCount() throws IOException {
    long count = 0;
    Scan keys = new Scan().setFilter(new FilterList(new FirstKeyOnlyFilter(), new KeyOnlyFilter()));
    try (ResultScanner rows = table.getScanner(keys)) {
      while (rows.next() != null) ++count;
    }
    expect(count == durableRows, "the table has lost or gained rows");
  }
}
