package server;

import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;

/** The body of a main() that is a client of the server. */
public interface Program {
  void run(Connection hbase) throws Exception;

  /** Never returns: HBase's client leaves threads that would keep a failed program alive. */
  static void exitAfter(Program program) {
    try (Connection hbase = ConnectionFactory.createConnection(HBaseConfiguration.create())) {
      program.run(hbase);
    } catch (Exception | AssertionError | LinkageError error) {
      error.printStackTrace();
      System.exit(1);
    }
    System.exit(0);
  }

  static void expect(boolean right, String fault) {
    if (!right) throw new AssertionError("wrong result: " + fault);
  }
}
