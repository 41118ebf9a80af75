package compare;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;

/** The rowmill under test, as the launcher describes it in a program's first three arguments. */
record Rowmill(String program, String store, int port) {
  Rowmill(String[] arguments) {
    this(arguments[0], arguments[1], Integer.parseInt(arguments[2]));
  }

  Connection connect() throws IOException {
    Configuration settings = HBaseConfiguration.create();
    settings.set("hbase.client.connection.impl", "org.apache.hadoop.hbase.thrift2.client.ThriftConnection");
    settings.set("hbase.thrift.server.name", "127.0.0.1");
    settings.setInt("hbase.thrift.server.port", port);
    return ConnectionFactory.createConnection(settings);
  }

  /** Throws unless the command succeeds. */
  void command(String... words) throws IOException, InterruptedException {
    List<String> line = new ArrayList<>(List.of(program, "--data", store));
    line.addAll(List.of(words));
    Process process = new ProcessBuilder(line).redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    if (process.waitFor() != 0) throw new IOException(line + " failed: " + output);
  }
}
