package bench;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.StringTokenizer;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hbase.CompareOperator;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.filter.RegexStringComparator;
import org.apache.hadoop.hbase.filter.RowFilter;
import org.apache.hadoop.hbase.io.ImmutableBytesWritable;
import org.apache.hadoop.hbase.mapreduce.TableMapReduceUtil;
import org.apache.hadoop.hbase.mapreduce.TableMapper;
import org.apache.hadoop.hbase.mapreduce.TableOutputFormat;
import org.apache.hadoop.hbase.mapreduce.TableReducer;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hadoop.io.DoubleWritable;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;

/** The five reference jobs, as a user of HBase writes them. */
final class Jobs {
  record Column(byte[] family, byte[] qualifier) {
    static Column of(String name) {
      String[] parts = name.split(":", 2);
      return new Column(Bytes.toBytes(parts[0]), Bytes.toBytes(parts[1]));
    }

    byte[] in(Result row) {
      return row.getValue(family, qualifier);
    }

    Put put(Text row, byte[] value) {
      return new Put(row.copyBytes()).addColumn(family, qualifier, value);
    }

    Scan scan() {
      return new Scan().addColumn(family, qualifier).setCaching(10_000);
    }
  }

  private static final Column MONEY = Column.of("cf1:money");
  private static final Column SOURCE = Column.of("column:source");
  private static final Column NAME = Column.of("info:name");
  private static final String OUTPUT_COLUMN = "bench.output.column";
  private static final IntWritable ONE = new IntWritable(1);

  /** Returns the column that the job writes. {@code input} is a table or a file. */
  static Column define(Job job, String input, String output, int cores) throws IOException {
    String column;
    Class<? extends Store<?>> reducer;
    switch (job.getJobName()) {
      case "order-totals" -> {
        var year = new RowFilter(CompareOperator.EQUAL, new RegexStringComparator("^.*:2018.*$"));
        readTable(job, input, MONEY.scan().setFilter(year), Orders.class, DoubleWritable.class);
        job.setCombinerClass(AddAmounts.class);
        reducer = StoreTotal.class;
        column = "cf1:total";
      }
      case "wordcount" -> {
        countInFile(job, input, Words.class, cores);
        reducer = StoreCount.class;
        column = "cf:count";
      }
      case "column-count" -> {
        readTable(job, input, SOURCE.scan(), Sources.class, IntWritable.class);
        job.setCombinerClass(IntSumReducer.class);
        reducer = StoreCount.class;
        column = "column:count";
      }
      case "url-count" -> {
        countInFile(job, input, Urls.class, cores);
        reducer = StoreCountAsText.class;
        column = "type:count";
      }
      case "invert" -> {
        readTable(job, input, NAME.scan(), Names.class, Text.class);
        reducer = StoreKeys.class;
        column = "info:name";
      }
      default -> throw new IllegalArgumentException("no job is named " + job.getJobName());
    }
    job.getConfiguration().set(OUTPUT_COLUMN, column);
    job.getConfiguration().set(TableOutputFormat.OUTPUT_TABLE, output);
    job.setOutputFormatClass(TableOutputFormat.class);
    job.setReducerClass(reducer);
    job.setNumReduceTasks(cores);
    return Column.of(column);
  }

  private static void readTable(Job job, String table, Scan scan, Class<? extends TableMapper<Text, ?>> mapper,
      Class<?> value) throws IOException {
    TableMapReduceUtil.initTableMapperJob(table, scan, mapper, Text.class, value, job, false);
  }

  private static void countInFile(Job job, String file, Class<? extends Mapper<?, ?, ?, ?>> mapper, int cores)
      throws IOException {
    Path path = new Path(file);
    long share = path.getFileSystem(job.getConfiguration()).getFileStatus(path).getLen() / cores + 1;
    FileInputFormat.addInputPath(job, path);
    FileInputFormat.setMinInputSplitSize(job, share);
    FileInputFormat.setMaxInputSplitSize(job, share);
    job.setMapperClass(mapper);
    job.setMapOutputKeyClass(Text.class);
    job.setMapOutputValueClass(IntWritable.class);
    job.setCombinerClass(IntSumReducer.class);
  }

  private static boolean isAbsent(byte[] bytes, int start, int end) {
    return end == start || (end == start + 2 && bytes[start] == '\\' && bytes[start + 1] == 'N');
  }

  private static boolean isAbsent(byte[] value) {
    return value == null || isAbsent(value, 0, value.length);
  }

  static final class Orders extends TableMapper<Text, DoubleWritable> {
    private final Text userAndYear = new Text();
    private final DoubleWritable amount = new DoubleWritable();

    @Override
    protected void map(ImmutableBytesWritable key, Result order, Context context)
        throws IOException, InterruptedException {
      userAndYear.set(order.getRow(), 0, Bytes.indexOf(order.getRow(), (byte) ':') + ":2018".length());
      amount.set(Bytes.toDouble(MONEY.in(order)));
      context.write(userAndYear, amount);
    }
  }

  static final class Words extends Mapper<LongWritable, Text, Text, IntWritable> {
    private final Text word = new Text();

    @Override
    protected void map(LongWritable offset, Text line, Context context)
        throws IOException, InterruptedException {
      for (var words = new StringTokenizer(line.toString()); words.hasMoreTokens();) {
        word.set(words.nextToken());
        context.write(word, ONE);
      }
    }
  }

  static final class Sources extends TableMapper<Text, IntWritable> {
    private final Text source = new Text();

    @Override
    protected void map(ImmutableBytesWritable key, Result article, Context context)
        throws IOException, InterruptedException {
      byte[] value = SOURCE.in(article);
      if (isAbsent(value)) return;
      source.set(value);
      context.write(source, ONE);
    }
  }

  static final class Urls extends Mapper<LongWritable, Text, Text, IntWritable> {
    private static final int FIELD = 4;
    private final Text url = new Text();

    @Override
    protected void map(LongWritable offset, Text line, Context context)
        throws IOException, InterruptedException {
      byte[] bytes = line.getBytes();
      int start = 0;
      for (int tabs = 0; tabs < FIELD && start < line.getLength(); ++start) {
        if (bytes[start] == '\t') ++tabs;
      }
      int end = start;
      while (end < line.getLength() && bytes[end] != '\t') ++end;
      if (isAbsent(bytes, start, end)) return;
      url.set(bytes, start, end - start);
      context.write(url, ONE);
    }
  }

  static final class Names extends TableMapper<Text, Text> {
    private final Text name = new Text();
    private final Text row = new Text();

    @Override
    protected void map(ImmutableBytesWritable key, Result person, Context context)
        throws IOException, InterruptedException {
      byte[] value = NAME.in(person);
      if (isAbsent(value)) return;
      name.set(value);
      row.set(person.getRow());
      context.write(name, row);
    }
  }

  private static double total(Iterable<DoubleWritable> amounts) {
    double total = 0;
    for (DoubleWritable amount : amounts) total += amount.get();
    return total;
  }

  private static int count(Iterable<IntWritable> counts) {
    int sum = 0;
    for (IntWritable count : counts) sum = Math.addExact(sum, count.get());
    return sum;
  }

  static final class AddAmounts extends Reducer<Text, DoubleWritable, Text, DoubleWritable> {
    @Override
    protected void reduce(Text key, Iterable<DoubleWritable> amounts, Context context)
        throws IOException, InterruptedException {
      context.write(key, new DoubleWritable(total(amounts)));
    }
  }

  /** Writes one row for each key. */
  abstract static class Store<V> extends TableReducer<Text, V, NullWritable> {
    Column column;

    abstract Put row(Text key, Iterable<V> values);

    @Override
    protected void setup(Context context) {
      column = Column.of(context.getConfiguration().get(OUTPUT_COLUMN));
    }

    @Override
    protected void reduce(Text key, Iterable<V> values, Context context)
        throws IOException, InterruptedException {
      context.write(NullWritable.get(), row(key, values));
    }
  }

  static final class StoreTotal extends Store<DoubleWritable> {
    @Override
    Put row(Text key, Iterable<DoubleWritable> amounts) {
      return column.put(key, Bytes.toBytes(total(amounts)));
    }
  }

  static final class StoreCount extends Store<IntWritable> {
    @Override
    Put row(Text key, Iterable<IntWritable> counts) {
      return column.put(key, Bytes.toBytes(count(counts)));
    }
  }

  static final class StoreCountAsText extends Store<IntWritable> {
    @Override
    Put row(Text key, Iterable<IntWritable> counts) {
      return column.put(key, Bytes.toBytes(Integer.toString(count(counts))));
    }
  }

  static final class StoreKeys extends Store<Text> {
    @Override
    Put row(Text name, Iterable<Text> rows) {
      List<byte[]> keys = new ArrayList<>();
      for (Text row : rows) keys.add(row.copyBytes());
      keys.sort(Arrays::compareUnsigned);
      Put put = column.put(name, keys.get(0));
      for (int index = 1; index < keys.size(); ++index) {
        put.addColumn(column.family(), Bytes.toBytes("name." + (index + 1)), keys.get(index));
      }
      return put;
    }
  }
}
