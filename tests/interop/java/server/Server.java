package server;

import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.HConstants;
import org.apache.hadoop.hbase.LocalHBaseCluster;
import org.apache.hadoop.hbase.zookeeper.MiniZooKeeperCluster;

/**
 * A standalone HBase: ZooKeeper, a master and a region server. It prints "ready", and ends when its standard
 * input does, so that it cannot outlive its launcher.
 */
public final class Server {
  public static void main(String[] arguments) {
    new Thread(Server::endWithInput).start();
    try {
      start(HBaseConfiguration.create());
      System.out.println("ready");
    } catch (Exception error) {
      error.printStackTrace();
      Runtime.getRuntime().halt(1);
    }
  }

  private static void start(Configuration settings) throws IOException, InterruptedException {
    var zookeeper = new MiniZooKeeperCluster(settings);
    zookeeper.addClientPort(settings.getInt(HConstants.ZOOKEEPER_CLIENT_PORT, 0));
    if (zookeeper.startup(new File(settings.get("hbase.tmp.dir"), "zookeeper")) < 0) {
      throw new IOException("ZooKeeper's port is taken");
    }
    var cluster = new LocalHBaseCluster(settings, 1, 1);
    cluster.startup();
    var master = cluster.getMasters().get(0);
    while (!master.getMaster().isInitialized()) {
      if (!master.isAlive()) throw new IOException("the master has stopped");
      Thread.sleep(10);
    }
  }

  private static void endWithInput() {
    try {
      System.in.transferTo(OutputStream.nullOutputStream());
    } catch (IOException error) {
      error.printStackTrace();
    }
    Runtime.getRuntime().halt(0); // The data is scratch, so nothing needs saving.
  }
}
