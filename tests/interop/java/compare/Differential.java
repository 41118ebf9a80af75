package compare;

import static server.Program.expect;

import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.Executors;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.TableDescriptor;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.thrift2.ThriftUtilities;
import org.apache.hadoop.hbase.thrift2.generated.TColumnValue;
import org.apache.hadoop.hbase.thrift2.generated.THBaseService;
import org.apache.hadoop.hbase.thrift2.generated.TPut;
import org.apache.hadoop.hbase.thrift2.generated.TResult;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.thrift.TException;
import server.Program;
import server.Upkeep;

/**
 * Sends the same random calls to rowmill and to HBase, in rounds of writes and then reads on a new table. Where the
 * answers differ, HBase is first asked again without the flushes or without the history; if it then agrees, it has
 * contradicted itself. Any other difference is shrunk, and must be one of {@link Known}.
 *
 * <p>Its arguments are rowmill's three, and then OPERATIONS SEED DOCS-FOLDER.
 */
public final class Differential {
  private static final int ROUND = 10_000;
  private static final int ROUNDS_AT_ONCE = 10; // One alone spends its time waiting for answers.
  private static final String REPLAY = "replay";
  private static final int ROWS_IN_USE = 60;
  private static final int WRITES_TO_A_ROW = 16;
  private static final String AGREED = "Calls with the same answer";
  private static final String AGREED_ON_COPY = "Reads with the same answer only on a copy of the live cells";
  private static final String EXPLAINED = "Differences that the docs explain";
  private static final String UNEXPLAINED = "Unexplained differences";
  private static final String FILTERS = "Filters in reads that agreed and returned cells";
  private static final String OPTIONS = "Options in reads that agreed and returned cells";
  private static final String UPKEEP = "Upkeep";

  private static final class Row {
    final List<Write> history = new ArrayList<>();
    String cells = Gateway.shown(new TResult()); // as rowmill last showed them
    boolean diverged;
    long writtenAt;
  }

  private final Rowmill command;
  private final Admin admin;
  private final THBaseService.Iface ourService;
  private final THBaseService.Iface theirService;
  private final Dice dice;
  private final Tally tally;
  private final Replay replay;
  private final Map<String, Row> rows = new TreeMap<>();
  private Gateway ours;
  private Gateway theirs;
  private Gateway plain; // HBase's table of just the live cells, without NEW_VERSION_BEHAVIOR

  private Differential(Rowmill rowmill, Admin admin, THBaseService.Iface hbase, Tally tally, long seed)
      throws TException {
    command = rowmill;
    this.admin = admin;
    this.tally = tally;
    ourService = Gateway.ofRowmill(rowmill.port());
    theirService = hbase;
    dice = new Dice(seed);
    replay = new Replay(new Gateway(ourService, REPLAY), new Gateway(theirService, REPLAY));
  }

  public static void main(String[] arguments) {
    Program.exitAfter(hbase -> {
      Known.checkDocumented(Path.of(arguments[5]));
      var rowmill = new Rowmill(arguments);
      int operations = Integer.parseInt(arguments[3]);
      var seeds = new Dice(Long.parseLong(arguments[4]));
      var tally = new Tally();
      THBaseService.Iface handler = Gateway.ofHBase(hbase);
      new Differential(rowmill, hbase.getAdmin(), handler, tally, 0).openTable(REPLAY);
      var rounds = new ExecutorCompletionService<Void>(Executors.newFixedThreadPool(ROUNDS_AT_ONCE));
      int count = (operations + ROUND - 1) / ROUND;
      for (int round = 0; round < count; ++round) {
        var test = new Differential(rowmill, hbase.getAdmin(), handler, tally, seeds.seed());
        int number = round;
        rounds.submit(() -> {
          test.runRound(number, Math.min(ROUND, operations - number * ROUND));
          return null;
        });
      }
      for (int done = 1; done <= count; ++done) {
        rounds.take().get();
        System.out.printf("%d of %d rounds are done.%n", done, count);
      }
      conclude(tally, operations);
    });
  }

  private static void conclude(Tally tally, int operations) {
    tally.print();
    expect(tally.total(UNEXPLAINED) == 0, "some differences are unexplained");
    expect(tally.total(AGREED) >= operations * 0.7, "too few calls had the same answer");
    for (String filter : Expression.FILTERS) {
      expect(tally.of(FILTERS, filter) >= operations / 1000, "too few reads tried " + filter);
    }
  }

  private static TableDescriptor schema(String name, boolean newVersionBehavior) {
    var table = TableDescriptorBuilder.newBuilder(TableName.valueOf(name));
    // With it HBase refuses reversed scans that test a column, and passes some rows that fail the test.
    table.setValue("hbase.hregion.scan.loadColumnFamiliesOnDemand", "false");
    for (String family : List.of("one", "three", "ttl", "ttlmin")) {
      var settings = ColumnFamilyDescriptorBuilder.newBuilder(Bytes.toBytes(family));
      settings.setNewVersionBehavior(newVersionBehavior).setMaxVersions(family.equals("one") ? 1 : 3);
      if (family.startsWith("ttl")) settings.setTimeToLive((int) ((System.currentTimeMillis() - Dice.EXPIRY) / 1000));
      table.setColumnFamily(settings.setMinVersions(family.equals("ttlmin") ? 1 : 0).build());
    }
    return table.build();
  }

  private void openTable(String name, byte[]... splits) throws Exception {
    admin.createTable(schema(name, true), splits.length == 0 ? null : splits);
    ourService.createTable(ThriftUtilities.tableDescriptorFromHBase(schema(name, true)),
        List.of(splits).stream().map(ByteBuffer::wrap).toList());
    ours = new Gateway(ourService, name);
    theirs = new Gateway(theirService, name);
  }

  private void runRound(int round, int operations) throws Exception {
    openTable("round" + round, round % 2 == 0 ? new byte[0][] : new byte[][] {{'a', 'b'}, {'b'}});
    rows.clear();
    List<String> inUse = new ArrayList<>();
    int writes = operations * 2 / 5;
    for (int done = 1; done <= writes; ++done) {
      while (inUse.size() < ROWS_IN_USE) {
        String key = dice.row();
        if (rows.putIfAbsent(key, new Row()) == null) inUse.add(key);
      }
      String key = dice.among(inUse);
      write(key);
      if (rows.get(key).diverged || dice.oneIn(WRITES_TO_A_ROW)) inUse.remove(key);
      if (done % 700 == 0) keepUp(dice.among("flush", "flush", "minor compaction", "major compaction"));
    }
    boolean withEmptyQualifiers = round % 3 == 1;
    if (withEmptyQualifiers) addEmptyQualifiers();
    copyLiveCells();
    if (withEmptyQualifiers) theirs = plain;
    List<String> keys = List.copyOf(rows.keySet());
    for (int done = writes + 1; done <= operations; ++done) {
      read(Read.random(dice, keys));
      if (done == operations * 3 / 5) command.command("split", ours.name(), "aa");
      if (done == operations * 4 / 5) keepUp(dice.among("flush", "major compaction"));
    }
  }

  private void write(String key) throws TException {
    Row row = rows.get(key);
    var write = new Write(dice.seed(), key);
    row.history.add(write);
    Replay.waitUntilAfter(row.writtenAt);
    String answer = ours.answer(write.call);
    boolean same = answer.equals(theirs.answer(write.call));
    row.writtenAt = System.currentTimeMillis();
    String before = row.cells;
    row.cells = Gateway.shown(ours.everyVersion(key));
    boolean refused = answer.equals(Gateway.REFUSED);
    expect(!refused || row.cells.equals(before), "a refused write changed the row: " + row.history);
    expect(!refused || same || write.traits.contains(Write.Trait.INVALID), "only rowmill refused: " + row.history);
    String theirCells = Gateway.shown(theirs.everyVersion(key));
    if (same && row.cells.equals(theirCells)) {
      tally.count(AGREED, refused ? "any write, refused by both" : write.kind);
    } else {
      explain(row, answer, theirCells);
    }
  }

  private void keepUp(String kind) throws Exception {
    tally.count(UPKEEP, kind);
    command.command(kind.equals("major compaction") ? "compact" : "flush", ours.name());
    if (kind.equals("flush")) {
      admin.flush(TableName.valueOf(theirs.name()));
    } else {
      Upkeep.compact(admin, TableName.valueOf(theirs.name()), kind.equals("major compaction"));
    }
    for (var entry : rows.entrySet()) {
      Row row = entry.getValue();
      expect(row.cells.equals(Gateway.shown(ours.everyVersion(entry.getKey()))), kind + " changed " + row.history);
      if (row.diverged) continue;
      String theirCells = Gateway.shown(theirs.everyVersion(entry.getKey()));
      if (!row.cells.equals(theirCells)) explain(row, null, theirCells);
    }
  }

  /** {@code answer} is rowmill's to the row's last write, or null after upkeep. */
  private void explain(Row row, String answer, String theirCells) throws TException {
    row.diverged = true;
    Replay.Outcome again = replay.run(row.history, false);
    String cause = again.agreed() ? Known.UPKEEP : Known.ONE_CALL;
    if (!again.agreed()) again = replay.run(row.history, true);
    if (again.agreed()) {
      expect(sameCells(Gateway.shown(again.ourRow()), row.cells)
          && (answer == null || sameCells(again.ourAnswer(), answer)),
          "a flush changed what rowmill makes of " + row.history);
      tally.count(EXPLAINED, cause);
      if (cause.equals(Known.UPKEEP)) {
        System.out.println(cause + " matter in HBase to: " + again + "\n  with them: " + theirCells);
      }
      return;
    }
    Replay.Outcome least = replay.shrink(again);
    record(Known.cause(least), least.last().kind + least.last().traits, least.toString());
  }

  private static boolean sameCells(String one, String other) {
    return one.replaceFirst(".*? -> ", "").equals(other.replaceFirst(".*? -> ", ""));
  }

  /** Only to rowmill, and so to the copy; see {@link Dice#writtenQualifier}. */
  private void addEmptyQualifiers() throws TException {
    for (var entry : rows.entrySet()) {
      List<TColumnValue> cells = dice.upTo(3, () -> new TColumnValue(Dice.buffer(dice.family()), Dice.buffer(""),
          Dice.buffer(dice.value())).setTimestamp(dice.timestamp()));
      ourService.put(Dice.buffer(ours.name()), new TPut(Dice.buffer(entry.getKey()), cells));
      entry.getValue().cells = Gateway.shown(ours.everyVersion(entry.getKey()));
    }
  }

  private void copyLiveCells() throws Exception {
    plain = new Gateway(theirService, ours.name() + "plain");
    admin.createTable(schema(plain.name(), false));
    for (String key : rows.keySet()) {
      TResult row = ours.everyVersion(key);
      if (row.getColumnValuesSize() == 0) continue;
      theirService.put(Dice.buffer(plain.name()), new TPut(Dice.buffer(key), row.columnValues));
    }
  }

  private void read(Read read) throws TException {
    String answer = ours.answer(read);
    String other = theirs.answer(read);
    if (answer.equals(other)) {
      tally.count(AGREED, answer.equals(Gateway.REFUSED) ? "any read, refused by both" : read.kind());
    } else if (answer.equals(plain.answer(read))) {
      boolean diverged = rowsAt(read, firstDifference(answer, other)).anyMatch(row -> row.diverged);
      tally.count(AGREED_ON_COPY, diverged ? "A row whose writes had differed" : Known.READ_WITH_HISTORY);
    } else {
      explain(read);
      return;
    }
    if (!answer.contains(" -> ")) return;
    for (Read.Option option : read.options()) tally.count(OPTIONS, option.name());
    if (read.has(Read.Option.FILTER)) {
      read.filter().parts().map(Expression::name).distinct().forEach(name -> tally.count(FILTERS, name));
    }
  }

  private void explain(Read read) throws TException {
    String answer = ours.answer(read);
    for (Read simpler : read.simpler()) {
      String simplerAnswer = ours.answer(simpler);
      // A refusal must not shrink to some other difference.
      if (answer.equals(Gateway.REFUSED) && !simplerAnswer.equals(answer)) continue;
      if (!simplerAnswer.equals(plain.answer(simpler))) {
        explain(simpler);
        return;
      }
    }
    String other = plain.answer(read);
    String shape = read.options()
        + (read.has(Read.Option.FILTER) ? read.filter().parts().map(Expression::name).toList().toString() : "");
    List<String> lines = firstDifference(answer, other);
    String stored = rowsAt(read, lines).map(row -> "\n  stored:  " + row.cells).collect(Collectors.joining());
    String example = read + "\n  rowmill: " + lines.get(0) + "\n  HBase:   " + lines.get(1) + stored;
    if (!read.has(Read.Option.FILTER) || !read.filter().has("ColumnCountGetFilter") || other.equals(Gateway.REFUSED)) {
      record(Known.cause(read, answer, other, stored), shape, example);
      return;
    }
    // In HBase the count differs from a page only in what a wider row does to the rest of the read.
    Read paged = read.with(read.filter().withPagesForCounts());
    if (!answer.equals(ours.answer(paged))) {
      record(Optional.empty(), shape, example);
    } else if (answer.equals(plain.answer(paged))) {
      record(Known.causeOfCount(read), shape, example);
    } else {
      explain(paged);
    }
  }

  /** A line of each answer. */
  private static List<String> firstDifference(String answer, String other) {
    List<String> left = (answer + "\nthe end").lines().toList();
    List<String> right = (other + "\nthe end").lines().toList();
    int line = 0;
    while (line + 1 < Math.min(left.size(), right.size()) && left.get(line).equals(right.get(line))) ++line;
    return List.of(left.get(line), right.get(line));
  }

  /** The rows that a get asks for, or that a scan's {@code lines} show. */
  private Stream<Row> rowsAt(Read read, List<String> lines) {
    Stream<String> keys = !read.scans() ? read.values().rows().stream() : lines.stream().map(Gateway::keyOf);
    return keys.distinct().map(rows::get).filter(Objects::nonNull);
  }

  private void record(Optional<String> cause, String shape, String example) {
    if (cause.isPresent()) {
      tally.count(EXPLAINED, cause.get());
    } else if (tally.count(UNEXPLAINED, shape) <= 2) {
      System.out.println("UNEXPLAINED: " + example);
    }
  }
}
