package compare;

import static compare.Dice.buffer;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.hbase.thrift2.ThriftUtilities;
import org.apache.hadoop.hbase.thrift2.generated.TColumn;
import org.apache.hadoop.hbase.thrift2.generated.TGet;
import org.apache.hadoop.hbase.thrift2.generated.THBaseService;
import org.apache.hadoop.hbase.thrift2.generated.TResult;
import org.apache.hadoop.hbase.thrift2.generated.TScan;
import org.apache.hadoop.hbase.thrift2.generated.TTimeRange;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.thrift.TException;

/** A random call that changes nothing. It has a value for every option, and sends those in {@code options}. */
record Read(String kind, Set<Option> options, Values values, Expression filter) implements Gateway.Call {
  enum Option {
    START, STOP, REVERSED, LIMIT, BATCH, COLUMNS, VERSIONS, TIME_RANGE, TIMESTAMP, FILTER, FILTER_AS_OBJECT
  }

  /** A get takes the first row or all, and a scan the first two as its bounds. */
  record Values(List<String> rows, List<TColumn> columns, int versions, long from, long to, int count) {}

  private static final int MOST_VERSIONS = 3;
  private static final int ALL_ROWS = 100_000;

  /** {@code rows} are those that were written, in order. */
  static Read random(Dice dice, List<String> rows) {
    String kind = dice.among("get", "get", "getMultiple", "exists", "existsAll", "getScannerResults",
        "getScannerResults", "getScannerResults", "openScanner");
    boolean scans = kind.contains("Scanner");
    Set<Option> options = EnumSet.noneOf(Option.class);
    for (Option option : Option.values()) {
      boolean chosen = switch (option) {
        case START, STOP -> scans && !dice.oneIn(40);
        case REVERSED, LIMIT -> scans && dice.oneIn(4);
        case BATCH -> scans && dice.oneIn(12);
        case COLUMNS, TIME_RANGE -> dice.oneIn(4);
        case TIMESTAMP -> !scans && dice.oneIn(10);
        case VERSIONS, FILTER_AS_OBJECT -> dice.oneIn(2);
        case FILTER -> !dice.oneIn(4);
      };
      if (chosen) options.add(option);
    }
    int first = dice.below(rows.size());
    int second = first + (options.contains(Option.REVERSED) ? -1 : 1) * (dice.below(16) - 1);
    int near = Math.max(0, Math.min((first + second) / 2, rows.size() - 1));
    List<String> keys = Stream.of(first, Math.max(0, Math.min(second, rows.size() - 1)))
        .map(index -> rows.get(index) + (dice.oneIn(8) ? dice.among("\0", "a", "\u00FF") : "")).toList();
    List<TColumn> columns = dice.upTo(4, () -> {
      var family = new TColumn(buffer(dice.oneIn(200) ? "missing" : dice.family()));
      return dice.oneIn(3) ? family : family.setQualifier(buffer(dice.qualifier()));
    });
    long one = dice.timestamp();
    long other = dice.oneIn(4) ? Long.MAX_VALUE : dice.timestamp();
    var values = new Values(keys, columns, 1 + dice.below(4), Math.min(one, other), Math.max(one, other),
        1 + dice.below(5));
    String row = rows.get(dice.oneIn(2) ? first : near);
    return new Read(kind, options, values, dice.oneIn(25)
        ? Expression.seekingRows(dice, row, options.contains(Option.REVERSED)) : Expression.random(dice, row, 3));
  }

  boolean has(Option option) {
    return options.contains(option);
  }

  Read with(Expression otherFilter) {
    return new Read(kind, options, values, otherFilter);
  }

  boolean limitsVersions() {
    return !has(Option.VERSIONS) || values.versions < MOST_VERSIONS;
  }

  boolean scans() {
    return kind.contains("Scanner");
  }

  @Override
  public Object send(THBaseService.Iface service, ByteBuffer table) throws TException {
    return switch (kind) {
      case "get" -> service.get(table, gets().get(0));
      case "getMultiple" -> service.getMultiple(table, gets());
      case "exists" -> service.exists(table, gets().get(0));
      case "existsAll" -> service.existsAll(table, gets());
      case "getScannerResults" -> service.getScannerResults(table, scan(), ALL_ROWS);
      default -> {
        int scanner = service.openScanner(table, scan());
        try {
          List<TResult> rows = new ArrayList<>();
          while (rows.addAll(service.getScannerRows(scanner, 3 * values.count))) continue;
          yield rows;
        } finally {
          service.closeScanner(scanner);
        }
      }
    };
  }

  private List<TGet> gets() throws TException {
    TGet get = new TGet().setFilterString(filterString()).setFilterBytes(filterBytes()).setTimeRange(timeRange());
    if (has(Option.COLUMNS)) get.setColumns(values.columns);
    if (has(Option.VERSIONS)) get.setMaxVersions(values.versions);
    if (has(Option.TIMESTAMP)) get.setTimestamp(values.from);
    return values.rows.stream().map(row -> get.deepCopy().setRow(buffer(row))).toList();
  }

  private TScan scan() throws TException {
    TScan scan = new TScan().setFilterString(filterString()).setFilterBytes(filterBytes()).setTimeRange(timeRange());
    if (has(Option.START)) scan.setStartRow(buffer(values.rows.get(0)));
    if (has(Option.STOP)) scan.setStopRow(buffer(values.rows.get(1)));
    if (has(Option.REVERSED)) scan.setReversed(true);
    if (has(Option.LIMIT)) scan.setLimit(values.count);
    if (has(Option.BATCH)) scan.setBatchSize(values.count);
    if (has(Option.COLUMNS)) scan.setColumns(values.columns);
    if (has(Option.VERSIONS)) scan.setMaxVersions(values.versions);
    return scan;
  }

  private TTimeRange timeRange() {
    return has(Option.TIME_RANGE) ? new TTimeRange(values.from, values.to) : null;
  }

  private byte[] filterString() {
    return has(Option.FILTER) && !sendsObject() ? Dice.bytes(filter.text()) : null;
  }

  private boolean sendsObject() {
    return has(Option.FILTER_AS_OBJECT) || !filter.hasText();
  }

  /** As ThriftConnection sends it. */
  private byte[] filterBytes() throws TException {
    if (!has(Option.FILTER) || !sendsObject()) return null;
    try {
      return ThriftUtilities.filterFromHBase(filter.object());
    } catch (IOException | IllegalArgumentException error) {
      throw new TException("HBase cannot parse " + filter.text(), error);
    }
  }

  List<Read> simpler() {
    List<Read> simpler = new ArrayList<>();
    for (Option option : options) {
      if (option == Option.START || option == Option.STOP) continue; // They keep the answer short.
      if (option == Option.VERSIONS) continue; // The default is a limit too.
      Set<Option> fewer = EnumSet.copyOf(options);
      fewer.remove(option);
      simpler.add(new Read(kind, fewer, values, filter));
    }
    if (limitsVersions()) {
      Set<Option> more = EnumSet.of(Option.VERSIONS);
      more.addAll(options);
      var all = new Values(values.rows, values.columns, MOST_VERSIONS, values.from, values.to, values.count);
      simpler.add(new Read(kind, more, all, filter));
    }
    if (has(Option.FILTER)) filter.simpler().forEach(part -> simpler.add(with(part)));
    return simpler;
  }

  @Override
  public String toString() {
    String columns = values.columns.stream().map(column -> Bytes.toString(column.getFamily())
        + (column.isSetQualifier() ? ':' + Bytes.toStringBinary(column.getQualifier()) : ""))
            .collect(Collectors.joining(","));
    return kind + ' ' + values.rows.stream().map(row -> Bytes.toStringBinary(Dice.bytes(row))).toList()
        + options.stream().map(option -> ' ' + option.name() + switch (option) {
          case LIMIT, BATCH -> "=" + values.count;
          case COLUMNS -> "=" + columns;
          case VERSIONS -> "=" + values.versions;
          case TIME_RANGE -> "=" + Gateway.shownTime(values.from) + ".." + Gateway.shownTime(values.to);
          case TIMESTAMP -> "=" + Gateway.shownTime(values.from);
          case FILTER -> "=" + Bytes.toStringBinary(Dice.bytes(filter.text()));
          default -> "";
        }).collect(Collectors.joining());
  }
}
