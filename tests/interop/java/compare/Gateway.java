package compare;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.security.UserProvider;
import org.apache.hadoop.hbase.thrift2.ThriftServer;
import org.apache.hadoop.hbase.thrift2.generated.TColumnValue;
import org.apache.hadoop.hbase.thrift2.generated.TGet;
import org.apache.hadoop.hbase.thrift2.generated.THBaseService;
import org.apache.hadoop.hbase.thrift2.generated.TIOError;
import org.apache.hadoop.hbase.thrift2.generated.TIllegalArgument;
import org.apache.hadoop.hbase.thrift2.generated.TResult;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.thrift.TException;
import org.apache.thrift.protocol.TBinaryProtocol;
import org.apache.thrift.transport.TSocket;

/** One table behind Thrift 2: rowmill's gateway, or HBase's own handler. Answers are text, for comparing. */
record Gateway(THBaseService.Iface service, String name) {
  static final String REFUSED = "refused";
  static final String NO_CELLS = "no cells";
  private static final int TIMEOUT_MILLISECONDS = 15_000;

  interface Call {
    Object send(THBaseService.Iface service, ByteBuffer table) throws TException;
  }

  static THBaseService.Iface ofRowmill(int port) throws TException {
    var socket = new TSocket("127.0.0.1", port);
    socket.setTimeout(60_000);
    socket.open();
    return new THBaseService.Client(new TBinaryProtocol(socket));
  }

  static THBaseService.Iface ofHBase(Connection hbase) throws IOException {
    var settings = new Configuration(hbase.getConfiguration());
    settings.setInt("hbase.client.retries.number", 1); // A read that fails in the server would fail again.
    settings.setInt("hbase.client.operation.timeout", TIMEOUT_MILLISECONDS);
    settings.setInt("hbase.client.scanner.timeout.period", TIMEOUT_MILLISECONDS);
    settings.setInt("hbase.rpc.timeout", TIMEOUT_MILLISECONDS);
    settings.setInt("hbase.client.pause", 1);
    var server = new ThriftServer(settings) {
      THBaseService.Iface handler() throws IOException {
        return (THBaseService.Iface) createHandler(conf, UserProvider.instantiate(conf));
      }
    };
    return server.handler();
  }

  /** A broken connection or an unknown call is thrown. */
  String answer(Call call) throws TException {
    long started = System.nanoTime();
    try {
      return shown(call.send(service, Dice.buffer(name)));
    } catch (TIOError | TIllegalArgument | IllegalArgumentException refusal) {
      if (System.nanoTime() - started > TIMEOUT_MILLISECONDS * 1_000_000L) {
        throw new TException(name + " did not answer " + call, refusal);
      }
      return REFUSED;
    }
  }

  TResult everyVersion(String row) throws TException {
    return service.get(Dice.buffer(name), new TGet(Dice.buffer(row)).setMaxVersions(Integer.MAX_VALUE));
  }

  static String shown(Object answer) {
    if (answer instanceof List<?> list) return list.stream().map(Gateway::shown).collect(Collectors.joining("\n"));
    if (!(answer instanceof TResult row)) return String.valueOf(answer);
    if (row.getColumnValuesSize() == 0) return NO_CELLS;
    return row.columnValues.stream().map(Gateway::shown)
        .collect(Collectors.joining(" ", Bytes.toStringBinary(row.getRow()) + " -> ", ""));
  }

  static String shown(TColumnValue cell) {
    return Bytes.toStringBinary(cell.getFamily()) + ':' + Bytes.toStringBinary(cell.getQualifier()) + '@'
        + shownTime(cell.timestamp) + '=' + Bytes.toStringBinary(cell.getValue());
  }

  /** The key in a line that shows a row. */
  static String keyOf(String line) {
    return new String(Bytes.toBytesBinary(line.split(" -> ")[0]), StandardCharsets.ISO_8859_1);
  }

  /** The two systems read the clock at different moments, so all that they took from it is "now". */
  static String shownTime(long time) {
    if (time < Dice.RECENT) return Long.toString(time);
    if (time >= Dice.FUTURE) return "F" + (time - Dice.FUTURE);
    return time < Dice.RECENT + 1000 ? "R" + (time - Dice.RECENT) : "now";
  }
}
