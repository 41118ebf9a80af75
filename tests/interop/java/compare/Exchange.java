package compare;

import static server.Program.expect;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.BufferedMutator;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.Delete;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.mapreduce.Export;
import org.apache.hadoop.hbase.mapreduce.Import;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;
import server.Program;

/** Moves a table from HBase to rowmill with HBase's Export, and back with its Import. */
public record Exchange(Connection hbase, Rowmill rowmill) {
  private static final String SOURCE = "source";
  private static final List<String> FAMILIES = List.of("f", "g");
  private static final int VERSIONS = 5;
  private static final String COMPRESS = "-Dmapreduce.output.fileoutputformat.compress";
  private static final String CODEC = COMPRESS + ".codec=org.apache.hadoop.io.compress.";

  public static void main(String[] arguments) {
    Program.exitAfter(hbase -> {
      var exchange = new Exchange(hbase, new Rowmill(arguments));
      exchange.fill();
      exchange.thereAndBack("plain");
      exchange.thereAndBack("markers", "-Dhbase.mapreduce.include.deleted.rows=true");
      exchange.thereAndBack("deflate-records", COMPRESS + "=true", COMPRESS + ".type=RECORD", CODEC + "DefaultCodec");
      for (String codec : List.of("Gzip", "BZip2", "Snappy", "Lz4")) {
        exchange.thereAndBack(codec + "-blocks", COMPRESS + "=true", COMPRESS + ".type=BLOCK", CODEC + codec + "Codec");
      }
    });
  }

  private void create(String name, byte[][] splits) throws IOException {
    var table = TableDescriptorBuilder.newBuilder(TableName.valueOf(name));
    for (String family : FAMILIES) {
      table.setColumnFamily(
          ColumnFamilyDescriptorBuilder.newBuilder(Bytes.toBytes(family)).setMaxVersions(VERSIONS).build());
    }
    hbase.getAdmin().createTable(table.build(), splits);
  }

  /** Binary keys, empty and long values, every number of versions, and each kind of delete, in three regions. */
  private void fill() throws IOException {
    create(SOURCE, new byte[][] {{0x40}, {(byte) 0xC0}});
    var random = new Random(1);
    try (BufferedMutator table = hbase.getBufferedMutator(TableName.valueOf(SOURCE))) {
      for (int row = 0; row < 2000; ++row) {
        byte[] key = Bytes.toBytes(random.nextInt());
        Put put = new Put(key);
        for (int cell = random.nextInt(20); cell >= 0; --cell) {
          byte[] value = new byte[random.nextInt(2000) == 0 ? 300_000 : random.nextInt(40)];
          random.nextBytes(value);
          put.addColumn(family(random), qualifier(random), timestamp(random), value);
        }
        table.mutate(put);
        switch (random.nextInt(10)) {
          case 0 -> table.mutate(new Delete(key).addColumn(family(random), qualifier(random), timestamp(random)));
          case 1 -> table.mutate(new Delete(key).addColumns(family(random), qualifier(random), timestamp(random)));
          case 2 -> table.mutate(new Delete(key).addFamily(family(random), timestamp(random)));
          case 3 -> table.mutate(new Delete(key).addFamilyVersion(family(random), timestamp(random)));
          case 4 -> table.mutate(new Delete(key, timestamp(random)));
          default -> { }
        }
      }
    }
  }

  private static byte[] family(Random random) {
    return Bytes.toBytes(FAMILIES.get(random.nextInt(FAMILIES.size())));
  }

  private static byte[] qualifier(Random random) {
    return Dice.bytes(List.of("", "q", "\u00FF:\0").get(random.nextInt(3)));
  }

  private static long timestamp(Random random) {
    return random.nextInt(VERSIONS) * Dice.EXPIRY;
  }

  private void thereAndBack(String name, String... options) throws Exception {
    String folder = Path.of(name).toAbsolutePath().toString();
    List<String> words = new ArrayList<>(List.of(options));
    words.addAll(List.of(SOURCE, folder, Integer.toString(Integer.MAX_VALUE)));
    run(new Export(), words.toArray(String[]::new));
    rowmill.command("import", name, folder);
    rowmill.command("export", name, folder + ".seq", "--as", "seqfile");
    create(name, null);
    run(new Import(), name, folder + ".seq");

    List<String> expected = cells(hbase, SOURCE);
    try (Connection gateway = rowmill.connect()) {
      expect(expected.equals(cells(gateway, name)), "rowmill's import of the export " + name);
    }
    expect(expected.equals(cells(hbase, name)), "HBase's import of rowmill's export " + name);
    System.out.printf("Export and Import, %s: all %,d cells went there and back.%n", name, expected.size());
  }

  private void run(Tool tool, String... arguments) throws Exception {
    expect(ToolRunner.run(new Configuration(hbase.getConfiguration()), tool, arguments) == 0, tool + " failed");
  }

  private static List<String> cells(Connection connection, String name) throws IOException {
    List<String> cells = new ArrayList<>();
    try (Table table = connection.getTable(TableName.valueOf(name));
        ResultScanner rows = table.getScanner(new Scan().readAllVersions().setCaching(500))) {
      for (Result row : rows) {
        for (Cell cell : row.rawCells()) {
          cells.add(String.join("/", Bytes.toHex(row.getRow()), Bytes.toHex(CellUtil.cloneFamily(cell)),
              Bytes.toHex(CellUtil.cloneQualifier(cell)), Long.toString(cell.getTimestamp()),
              Bytes.toHex(CellUtil.cloneValue(cell))));
        }
      }
    }
    return cells;
  }
}
