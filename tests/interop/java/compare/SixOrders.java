package compare;

import static server.Program.expect;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.hadoop.hbase.CompareOperator;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.filter.RegexStringComparator;
import org.apache.hadoop.hbase.filter.RowFilter;
import org.apache.hadoop.hbase.util.Bytes;

/** An ordinary client of HBase, with rowmill at the other end. */
public final class SixOrders {
  private record Order(String key, double money, String product) {}

  private static final TableName ORDERS = TableName.valueOf("t_order");
  private static final byte[] FAMILY = Bytes.toBytes("cf1");
  private static final byte[] MONEY = Bytes.toBytes("money");
  private static final byte[] PRODUCT = Bytes.toBytes("product");
  private static final byte[] COUNT = Bytes.toBytes("count");
  private static final List<Order> SIX = List.of(
      new Order("1:20181010153020100", 2500.0, "p20"),
      new Order("2:20180510121011233 ", 199.0, "连衣裙"),
      new Order("3:20180612111111111", 999.9, "小天鹅洗衣机"),
      new Order("1:20181212011011111", 200.0, "搓衣板"),
      new Order("1:20190206101010101", 10.0, "钢丝球"),
      new Order("2:20180306101010101", 9.9, "丝袜"));

  public static void main(String[] arguments) throws Exception {
    var rowmill = new Rowmill(arguments);
    try (Connection connection = rowmill.connect(); Admin admin = connection.getAdmin()) {
      for (boolean existed : List.of(false, true)) {
        expect(admin.tableExists(ORDERS) == existed, "tableExists");
        if (existed) {
          admin.disableTable(ORDERS);
          admin.deleteTable(ORDERS);
        }
        var family = ColumnFamilyDescriptorBuilder.of(FAMILY);
        admin.createTable(TableDescriptorBuilder.newBuilder(ORDERS).setColumnFamily(family).build());
        try (Table orders = connection.getTable(ORDERS)) {
          expect(orders.get(new Get(Bytes.toBytes(SIX.get(0).key))).isEmpty(), "a new table has a row");
          fillAndRead(orders);
        }
      }
      rowmill.command("run", "order-totals", "--input", "table:t_order", "--output", "table:t_result");
      try (Table totals = connection.getTable(TableName.valueOf("t_result"))) {
        byte[] total = totals.get(new Get(Bytes.toBytes("1:2018"))).getValue(FAMILY, Bytes.toBytes("total"));
        expect(Bytes.toDouble(total) == 2700, "the job's total");
      }
    }
    System.out.println("ThriftConnection made, filled, scanned and read the six orders, twice.");
  }

  private static void fillAndRead(Table orders) throws Exception {
    List<Put> puts = new ArrayList<>();
    for (Order order : SIX) {
      puts.add(new Put(Bytes.toBytes(order.key)).addColumn(FAMILY, MONEY, Bytes.toBytes(order.money))
          .addColumn(FAMILY, PRODUCT, Bytes.toBytes(order.product)).addColumn(FAMILY, COUNT, Bytes.toBytes(1)));
    }
    orders.put(puts);

    Map<String, Double> totals = new TreeMap<>();
    var in2018 = new RowFilter(CompareOperator.EQUAL, new RegexStringComparator("^.*:2018.*$"));
    try (ResultScanner rows = orders.getScanner(new Scan().setFilter(in2018))) {
      for (Result row : rows) {
        totals.merge(Bytes.toString(row.getRow()).split(":")[0], Bytes.toDouble(row.getValue(FAMILY, MONEY)),
            Double::sum);
      }
    }
    expect(totals.equals(Map.of("1", 2700.0, "2", 208.9, "3", 999.9)), "the scan's totals are " + totals);

    Result dress = orders.get(new Get(Bytes.toBytes(SIX.get(1).key)));
    expect(dress.size() == 3 && Bytes.toString(dress.getValue(FAMILY, PRODUCT)).equals(SIX.get(1).product)
        && Bytes.toInt(dress.getValue(FAMILY, COUNT)) == 1, "the get returned " + dress);
  }
}
