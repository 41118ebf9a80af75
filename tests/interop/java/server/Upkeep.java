package server;

import java.io.IOException;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.CompactionState;

public final class Upkeep {
  /** Flushes and compacts, and waits for the end, which Admin does not. */
  public static void compact(Admin admin, TableName table, boolean major) throws IOException, InterruptedException {
    admin.flush(table);
    if (major) {
      admin.majorCompact(table);
    } else {
      admin.compact(table);
    }
    // Between the compactions of two stores the table seems idle for a moment.
    for (int idle = 0; idle < 3; Thread.sleep(20)) {
      idle = admin.getCompactionState(table) == CompactionState.NONE ? idle + 1 : 0;
    }
  }
}
