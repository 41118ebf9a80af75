package server;

import java.io.IOException;
import java.util.Arrays;
import org.apache.hadoop.hbase.RegionMetrics;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.CompactionState;
import org.apache.hadoop.hbase.client.RegionInfo;

public final class Upkeep {
  /** Flushes and compacts, and waits for the end, which Admin does not. */
  public static void compact(Admin admin, TableName table, boolean major) throws IOException, InterruptedException {
    for (RegionInfo region : admin.getRegions(table)) flush(admin, region);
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

  /** Asks the region itself: the master's procedure for a table can wait for ever after a heavy load. */
  private static void flush(Admin admin, RegionInfo region) throws IOException, InterruptedException {
    // A region that is flushing already ignores the request.
    for (boolean holdsData = true; holdsData; Thread.sleep(holdsData ? 100 : 0)) {
      admin.flushRegion(region.getRegionName());
      holdsData = false;
      for (var server : admin.getRegionServers()) {
        for (RegionMetrics metrics : admin.getRegionMetrics(server, region.getTable())) {
          holdsData |= Arrays.equals(metrics.getRegionName(), region.getRegionName())
              && metrics.getMemStoreSize().get() > 0;
        }
      }
    }
  }
}
