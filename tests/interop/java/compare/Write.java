package compare;

import static compare.Dice.buffer;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.apache.hadoop.hbase.thrift2.generated.TAppend;
import org.apache.hadoop.hbase.thrift2.generated.TColumn;
import org.apache.hadoop.hbase.thrift2.generated.TColumnIncrement;
import org.apache.hadoop.hbase.thrift2.generated.TColumnValue;
import org.apache.hadoop.hbase.thrift2.generated.TCompareOp;
import org.apache.hadoop.hbase.thrift2.generated.TDelete;
import org.apache.hadoop.hbase.thrift2.generated.TDeleteType;
import org.apache.hadoop.hbase.thrift2.generated.TGet;
import org.apache.hadoop.hbase.thrift2.generated.THBaseService;
import org.apache.hadoop.hbase.thrift2.generated.TIncrement;
import org.apache.hadoop.hbase.thrift2.generated.TMutation;
import org.apache.hadoop.hbase.thrift2.generated.TPut;
import org.apache.hadoop.hbase.thrift2.generated.TRowMutations;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.thrift.TException;

/** A random call that changes one row. The same seed makes the same call for any row. */
final class Write {
  enum Trait { INVALID, COLUMN_TWICE }

  /** A delete's effect on a column; a null family or qualifier is any. With no timestamp it has the greatest. */
  record Marker(boolean ofVersion, ByteBuffer family, ByteBuffer qualifier, long timestamp) {
    boolean isAbout(TColumnValue cell) {
      return (family == null || family.equals(cell.family)) && (qualifier == null || qualifier.equals(cell.qualifier));
    }
  }

  private static final String DONE = "done";

  final long seed;
  final String kind;
  final Set<Trait> traits = new TreeSet<>();
  final List<Marker> markers = new ArrayList<>();
  final Gateway.Call call;
  private final List<String> parts = new ArrayList<>();
  private final List<TMutation> mutations = new ArrayList<>();
  private Gateway.Call test = (service, table) -> DONE;
  private TGet tested;
  private final Set<String> columns = new TreeSet<>();
  private final Dice dice;
  private final ByteBuffer row;

  Write(long seed, String row) {
    this.seed = seed;
    this.row = buffer(row);
    dice = new Dice(seed);
    kind = dice.oneIn(3) ? "put" : dice.among("put", "putMultiple", "deleteSingle", "deleteSingle", "deleteSingle",
        "deleteMultiple", "increment", "append", "mutateRow", "checkAndPut", "checkAndDelete", "checkAndMutate");
    call = switch (kind) {
      case "put" -> sending(put(), (service, table, put) -> service.put(table, put));
      case "putMultiple" ->
          sending(dice.upTo(3, this::put), (service, table, puts) -> service.putMultiple(table, puts));
      case "deleteSingle" -> sending(delete(), (service, table, delete) -> service.deleteSingle(table, delete));
      case "deleteMultiple" ->
          sending(dice.upTo(3, this::delete), (service, table, all) -> service.deleteMultiple(table, all));
      case "mutateRow" -> sending(mutations(), (service, table, all) -> service.mutateRow(table, all));
      case "increment" -> increment();
      case "append" -> append();
      default -> conditional();
    };
  }

  /** The same work as {@link #call}, with a call for each cell or marker, in order. */
  Gateway.Call apart() {
    if (mutations.isEmpty() || traits.contains(Trait.INVALID)) return call;
    return (service, table) -> {
      Object answer = test.send(service, table);
      if (answer.equals(false)) return false;
      long now = System.currentTimeMillis();
      if (tested != null) { // HBase dates a conditional put no earlier than the cell that it tested.
        for (TColumnValue cell : service.get(table, tested).columnValues) now = Math.max(now, cell.timestamp);
      }
      for (TMutation mutation : mutations) {
        if (mutation.isSetPut()) {
          TPut put = mutation.getPut();
          long time = put.isSetTimestamp() ? put.timestamp : now;
          for (TColumnValue cell : put.columnValues) {
            service.put(table, new TPut(row, List.of(cell)).setTimestamp(time));
          }
        } else if (mutation.getDeleteSingle().isSetColumns()) {
          TDelete delete = mutation.getDeleteSingle();
          for (TColumn column : delete.columns) {
            service.deleteSingle(table, delete.deepCopy().setColumns(List.of(column)));
          }
        } else {
          service.deleteSingle(table, mutation.getDeleteSingle());
        }
      }
      return answer;
    };
  }

  /** The timestamps that its puts give to the column of {@code cell}, apart from the clock's. */
  Stream<Long> timesPut(TColumnValue cell) {
    return mutations.stream().filter(TMutation::isSetPut).map(TMutation::getPut).flatMap(put -> put.columnValues
        .stream().filter(other -> other.family.equals(cell.family) && other.qualifier.equals(cell.qualifier))
        .filter(other -> other.isSetTimestamp() || put.isSetTimestamp())
        .map(other -> other.isSetTimestamp() ? other.timestamp : put.timestamp));
  }

  @Override
  public String toString() {
    return kind + ' ' + String.join(" ", parts);
  }

  private interface Procedure<T> {
    void send(THBaseService.Iface service, ByteBuffer table, T argument) throws TException;
  }

  private static <T> Gateway.Call sending(T argument, Procedure<T> procedure) {
    return (service, table) -> {
      procedure.send(service, table, argument);
      return DONE;
    };
  }

  private ByteBuffer family() {
    String family = dice.oneIn(300) ? "missing" : dice.family();
    if (family.equals("missing")) traits.add(Trait.INVALID);
    parts.add(family);
    return buffer(family);
  }

  private ByteBuffer qualifier(String qualifier) {
    if (!columns.add(parts.get(parts.size() - 1) + ':' + qualifier)) traits.add(Trait.COLUMN_TWICE);
    return noted(":", qualifier);
  }

  private ByteBuffer noted(String mark, String bytes) {
    suffix(mark + (bytes == null ? "null" : Bytes.toStringBinary(Dice.bytes(bytes))));
    return buffer(bytes);
  }

  private void suffix(String text) {
    parts.add(parts.remove(parts.size() - 1) + text);
  }

  private long timestamp() {
    long time = dice.timestamp();
    suffix("@" + Gateway.shownTime(time));
    return time;
  }

  private TColumnValue cell() {
    return new TColumnValue(family(), qualifier(dice.writtenQualifier()), noted("=", dice.value()));
  }

  private TPut put() {
    parts.add("PUT");
    TPut put = new TPut().setRow(row);
    if (dice.oneIn(3)) put.setTimestamp(timestamp());
    mutations.add(TMutation.put(put));
    return put.setColumnValues(dice.upTo(4, () -> dice.oneIn(3) ? cell() : cell().setTimestamp(timestamp())));
  }

  private TDelete delete() {
    TDelete delete = new TDelete(row);
    mutations.add(TMutation.deleteSingle(delete));
    if (dice.oneIn(10)) {
      parts.add("DELETE_ROW");
      if (!dice.oneIn(4)) delete.setTimestamp(timestamp());
      markers.add(new Marker(false, null, null, delete.isSetTimestamp() ? delete.timestamp : Long.MAX_VALUE));
      return delete;
    }
    TDeleteType type = dice.among(List.of(TDeleteType.values()));
    boolean ofFamily = type == TDeleteType.DELETE_FAMILY || type == TDeleteType.DELETE_FAMILY_VERSION;
    boolean ofVersion = type == TDeleteType.DELETE_COLUMN || type == TDeleteType.DELETE_FAMILY_VERSION;
    parts.add(type.name());
    return delete.setDeleteType(type).setColumns(dice.upTo(2, () -> {
      TColumn column = new TColumn(family());
      if (!ofFamily) column.setQualifier(qualifier(dice.writtenQualifier()));
      if (!dice.oneIn(ofFamily && ofVersion ? 50 : 3)) {
        column.setTimestamp(timestamp());
      } else if (ofFamily && ofVersion) {
        traits.add(Trait.INVALID);
      }
      markers.add(new Marker(ofVersion, column.bufferForFamily(), column.bufferForQualifier(),
          column.isSetTimestamp() ? column.timestamp : Long.MAX_VALUE));
      return column;
    }));
  }

  private TRowMutations mutations() {
    return new TRowMutations(row,
        dice.upTo(3, () -> dice.oneIn(3) ? TMutation.deleteSingle(delete()) : TMutation.put(put())));
  }

  private Gateway.Call increment() {
    var increment = new TIncrement(row, dice.upTo(2, () -> {
      var column = new TColumnIncrement(family(), qualifier(dice.oneIn(4) ? dice.writtenQualifier() : Dice.COUNTER));
      column.setAmount(dice.among(List.of(1L, 1L, 0L, -3L, Long.MAX_VALUE)));
      suffix("+" + column.amount);
      return column;
    }));
    return (service, table) -> service.increment(table, increment);
  }

  private Gateway.Call append() {
    var append = new TAppend(row, dice.upTo(2, this::cell));
    return (service, table) -> service.append(table, append);
  }

  private Gateway.Call conditional() {
    ByteBuffer family = family();
    ByteBuffer qualifier = qualifier(dice.writtenQualifier());
    String absent = kind.equals("checkAndMutate") ? "" : null; // There HBase's handler fails on null.
    ByteBuffer value = noted(" against ", dice.oneIn(3) ? absent : dice.value());
    tested = new TGet(row).setColumns(List.of(new TColumn(family).setQualifier(qualifier)));
    var harmless = new TDelete(row).setColumns(List.of(new TColumn(family).setQualifier(buffer("unused"))));
    test = (service, table) -> service.checkAndDelete(table, row, family, qualifier, value, harmless);
    if (kind.equals("checkAndPut")) {
      TPut put = put();
      return (service, table) -> service.checkAndPut(table, row, family, qualifier, value, put);
    }
    if (kind.equals("checkAndDelete")) {
      TDelete delete = delete();
      return (service, table) -> service.checkAndDelete(table, row, family, qualifier, value, delete);
    }
    TCompareOp relation = TCompareOp.findByValue(dice.below(TCompareOp.NO_OP.getValue()));
    parts.add(relation.name());
    var nothing = new TRowMutations(row, List.of(TMutation.deleteSingle(harmless)));
    test = (service, table) -> service.checkAndMutate(table, row, family, qualifier, relation, value, nothing);
    TRowMutations all = mutations();
    return (service, table) -> service.checkAndMutate(table, row, family, qualifier, relation, value, all);
  }
}
