package bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import bench.Jobs.Column;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.BufferedMutator;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.Durability;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hadoop.mapred.LocalJobRunner;
import org.apache.hadoop.mapreduce.Job;
import server.Program;
import server.Upkeep;

/**
 * Runs jobs in one JVM, so that they are timed warm. Each line of input is a command with tabs between its words,
 * and is answered with the seconds that it took.
 *
 * <pre>
 * load TABLE TSV-FILE COLUMNS    COLUMNS as rowmill's import takes them
 * run JOB INPUT TABLE            only the job is timed, not the making of its empty table
 * dump TABLE TSV-FILE TYPE       as rowmill's scan prints it
 * drop TABLE
 * </pre>
 */
public record JobDriver(Connection hbase, Admin admin) {
  private static final int CORES = Runtime.getRuntime().availableProcessors();

  public static void main(String[] arguments) {
    Program.exitAfter(hbase -> {
      var driver = new JobDriver(hbase, hbase.getAdmin());
      var commands = new BufferedReader(new InputStreamReader(System.in, UTF_8));
      for (String line; (line = commands.readLine()) != null;) System.out.println(driver.obey(line.split("\t")));
    });
  }

  private double obey(String[] words) throws Exception {
    long started = System.nanoTime();
    switch (words[0]) {
      case "load" -> load(TableName.valueOf(words[1]), Path.of(words[2]), words[3].split(","));
      case "run" -> {
        Job job = prepare(words[1], words[2], TableName.valueOf(words[3]));
        started = System.nanoTime();
        Program.expect(job.waitForCompletion(false), "the job failed");
      }
      case "dump" -> dump(TableName.valueOf(words[1]), Path.of(words[2]), words[3]);
      case "drop" -> {
        admin.disableTable(TableName.valueOf(words[1]));
        admin.deleteTable(TableName.valueOf(words[1]));
      }
      default -> throw new IllegalArgumentException("no command is named " + words[0]);
    }
    return (System.nanoTime() - started) / 1e9;
  }

  static void create(Admin admin, TableName name, byte[] family, byte[][] splits) throws IOException {
    var table = TableDescriptorBuilder.newBuilder(name).setColumnFamily(ColumnFamilyDescriptorBuilder.of(family));
    admin.createTable(table.setSplitEnabled(false).build(), splits);
  }

  /** Keys that cut {@code sorted} into a region for each core. */
  static byte[][] evenSplits(List<String> sorted) {
    return IntStream.range(1, CORES).mapToObj(part -> sorted.get(sorted.size() / CORES * part)).distinct()
        .map(Bytes::toBytes).toArray(byte[][]::new);
  }

  private void load(TableName name, Path file, String[] fields) throws IOException, InterruptedException {
    List<Column> columns = Arrays.stream(fields).skip(1).map(field -> Column.of(field.split("=")[0])).toList();
    try (Stream<String> lines = Files.lines(file)) {
      var sample = lines.map(line -> line.substring(0, line.indexOf('\t'))).filter(key -> key.hashCode() % 8 == 0);
      create(admin, name, columns.get(0).family(), evenSplits(sample.sorted().toList()));
    }
    try (BufferedReader lines = Files.newBufferedReader(file); BufferedMutator table = hbase.getBufferedMutator(name)) {
      for (String line; (line = lines.readLine()) != null;) {
        String[] values = line.split("\t");
        Put put = new Put(Bytes.toBytes(values[0])).setDurability(Durability.SKIP_WAL);
        for (int field = 1; field < values.length; ++field) {
          if (values[field].isEmpty()) continue;
          Column column = columns.get(field - 1);
          put.addColumn(column.family(), column.qualifier(), stored(values[field], fields[field]));
        }
        if (!put.isEmpty()) table.mutate(put);
      }
    }
    Upkeep.compact(admin, name, true);
  }

  private static byte[] stored(String text, String field) {
    if (field.endsWith("=double")) return Bytes.toBytes(Double.parseDouble(text));
    return field.endsWith("=int") ? Bytes.toBytes(Integer.parseInt(text)) : Bytes.toBytes(text);
  }

  private Job prepare(String name, String input, TableName output) throws IOException {
    Job job = Job.getInstance(hbase.getConfiguration(), name);
    LocalJobRunner.setLocalMaxRunningMaps(job, CORES);
    LocalJobRunner.setLocalMaxRunningReduces(job, CORES);
    create(admin, output, Jobs.define(job, input, output.toString(), CORES).family(), null);
    return job;
  }

  private void dump(TableName name, Path file, String type) throws IOException {
    try (Table table = hbase.getTable(name); ResultScanner rows = table.getScanner(new Scan());
        Writer out = Files.newBufferedWriter(file)) {
      for (Result row : rows) {
        for (Cell cell : row.rawCells()) {
          byte[] value = CellUtil.cloneValue(cell);
          String text = switch (type) {
            case "double" -> Double.toString(Bytes.toDouble(value));
            case "int" -> Integer.toString(Bytes.toInt(value));
            default -> Bytes.toString(value);
          };
          out.write(Bytes.toString(row.getRow()) + '\t' + Bytes.toString(CellUtil.cloneFamily(cell)) + ':'
              + Bytes.toString(CellUtil.cloneQualifier(cell)) + '\t' + text + '\n');
        }
      }
    }
  }
}
