package compare;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.hbase.CompareOperator;
import org.apache.hadoop.hbase.filter.Filter;
import org.apache.hadoop.hbase.filter.FilterList;
import org.apache.hadoop.hbase.filter.FilterList.Operator;
import org.apache.hadoop.hbase.filter.FuzzyRowFilter;
import org.apache.hadoop.hbase.filter.MultiRowRangeFilter;
import org.apache.hadoop.hbase.filter.MultiRowRangeFilter.RowRange;
import org.apache.hadoop.hbase.filter.NullComparator;
import org.apache.hadoop.hbase.filter.ParseFilter;
import org.apache.hadoop.hbase.filter.RegexStringComparator;
import org.apache.hadoop.hbase.filter.SingleColumnValueFilter;
import org.apache.hadoop.hbase.filter.SkipFilter;
import org.apache.hadoop.hbase.filter.ValueFilter;
import org.apache.hadoop.hbase.filter.WhileMatchFilter;
import org.apache.hadoop.hbase.util.Pair;

/**
 * A filter with its arguments, or AND, OR, SKIP or WHILE with its operands. {@code javaOnly} is null unless the
 * language cannot express the filter.
 */
record Expression(String name, String arguments, Filter javaOnly, List<Expression> operands) {
  static final List<String> FILTERS = List.of("ColumnCountGetFilter", "ColumnPaginationFilter", "ColumnPrefixFilter",
      "ColumnRangeFilter", "ColumnValueFilter", "DependentColumnFilter", "FamilyFilter", "FirstKeyOnlyFilter",
      "InclusiveStopFilter", "KeyOnlyFilter", "MultipleColumnPrefixFilter", "PageFilter", "PrefixFilter",
      "QualifierFilter", "RowFilter", "SingleColumnValueExcludeFilter", "SingleColumnValueFilter", "TimestampsFilter",
      "ValueFilter");

  /** Filters on keys are given {@code row} or a start of it, so that they split the rows around it. */
  static Expression random(Dice dice, String row, int depth) {
    if (dice.oneIn(40)) return javaOnly(dice.oneIn(2) ? flaggedRegex(dice) : nullTest(dice));
    if (depth == 0 || dice.below(5) < 2) {
      String name = dice.among(FILTERS);
      return new Expression(name, String.join(", ", arguments(dice, name, row)), null, List.of());
    }
    String operator = dice.among("AND", "AND", "AND", "OR", "OR", "SKIP", "WHILE");
    int count = operator.length() > 3 ? 1 : dice.oneIn(4) ? 3 : 2;
    return new Expression(operator, "", null,
        Stream.generate(() -> random(dice, row, depth - 1)).limit(count).toList());
  }

  /** These stand alone, and a fuzzy row only in a forward scan: elsewhere HBase may seek for ever. */
  static Expression seekingRows(Dice dice, String row, boolean reversed) {
    if (reversed || dice.oneIn(2)) {
      return javaOnly(new MultiRowRangeFilter(new ArrayList<>(dice.upTo(3, () -> {
        List<String> ends = Stream.of(dice.oneIn(2) ? row : dice.row(), dice.row() + 'c').sorted().toList();
        return new RowRange(Dice.bytes(ends.get(0)), dice.oneIn(2), Dice.bytes(ends.get(1)), dice.oneIn(2));
      }))));
    }
    byte[] mask = new byte[row.length()];
    for (int index = 0; index < mask.length; ++index) mask[index] = (byte) dice.below(2);
    return javaOnly(new FuzzyRowFilter(List.of(new Pair<>(Dice.bytes(row), mask))));
  }

  private static Filter flaggedRegex(Dice dice) {
    return new ValueFilter(equality(dice), new RegexStringComparator(dice.among("^xy$", "a.b", "^b", "."),
        dice.among(List.of(0, Pattern.CASE_INSENSITIVE, Pattern.MULTILINE, Pattern.DOTALL, Pattern.LITERAL))));
  }

  private static Filter nullTest(Dice dice) {
    return new SingleColumnValueFilter(Dice.bytes(dice.family()), Dice.bytes(dice.qualifier()), equality(dice),
        new NullComparator());
  }

  private static CompareOperator equality(Dice dice) {
    return dice.oneIn(2) ? CompareOperator.EQUAL : CompareOperator.NOT_EQUAL;
  }

  private static Expression javaOnly(Filter filter) {
    try {
      return new Expression(filter.getClass().getSimpleName(),
          new String(filter.toByteArray(), StandardCharsets.ISO_8859_1), filter, List.of());
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  boolean hasText() {
    return parts().allMatch(part -> part.javaOnly == null);
  }

  Filter object() throws IOException {
    if (javaOnly != null) return javaOnly;
    if (operands.isEmpty()) return new ParseFilter().parseFilterString(Dice.bytes(text()));
    List<Filter> filters = new ArrayList<>();
    for (Expression operand : operands) filters.add(operand.object());
    return switch (name) {
      case "SKIP" -> new SkipFilter(filters.get(0));
      case "WHILE" -> new WhileMatchFilter(filters.get(0));
      default -> new FilterList(name.equals("AND") ? Operator.MUST_PASS_ALL : Operator.MUST_PASS_ONE, filters);
    };
  }

  private static List<String> arguments(Dice dice, String name, String row) {
    String key = dice.oneIn(2) ? row : row.substring(0, dice.below(row.length() + 1));
    return switch (name) {
      case "ColumnCountGetFilter", "PageFilter" -> List.of(count(dice));
      case "ColumnPaginationFilter" -> List.of(count(dice), count(dice));
      case "ColumnPrefixFilter" -> List.of(quoted(dice.qualifier()));
      case "MultipleColumnPrefixFilter" -> dice.upTo(3, () -> quoted(dice.qualifier())).stream().distinct().toList();
      case "ColumnRangeFilter" -> List.of(quoted(dice.qualifier()), truth(dice), quoted(dice.qualifier()), truth(dice));
      case "ColumnValueFilter" -> List.of(column(dice), test(dice, dice.value()));
      case "DependentColumnFilter" ->
          List.of(column(dice), truth(dice), test(dice, dice.value())).subList(0, 1 + dice.below(3));
      case "FamilyFilter" -> List.of(test(dice, dice.family()));
      case "QualifierFilter" -> List.of(test(dice, dice.qualifier()));
      case "RowFilter" -> List.of(test(dice, key));
      case "ValueFilter" -> List.of(test(dice, dice.value()));
      case "InclusiveStopFilter", "PrefixFilter" -> List.of(quoted(key));
      case "KeyOnlyFilter" -> dice.oneIn(2) ? List.of() : List.of(truth(dice));
      case "FirstKeyOnlyFilter" -> List.of();
      case "TimestampsFilter" -> dice.upTo(3, () -> Long.toString(dice.timestamp()));
      default -> List.of(column(dice), test(dice, dice.value()), truth(dice), truth(dice))
          .subList(0, dice.oneIn(3) ? 2 : 4);
    };
  }

  private static String count(Dice dice) {
    return Integer.toString(dice.below(5));
  }

  private static String truth(Dice dice) {
    return dice.among("true", "false");
  }

  private static String column(Dice dice) {
    return quoted(dice.family()) + ", " + quoted(dice.qualifier());
  }

  private static String test(Dice dice, String operand) {
    String type = dice.among("binary", "binary", "binaryprefix", "substring", "regexstring");
    if (type.equals("regexstring")) {
      operand = dice.among("a", "^a", "b$", "^.*a.*$", "^.$", "^..$", "a.b", "[0-9]+",
          "^(x|t)", "(?i)XY", "^$", "[^a]$");
    }
    String operator = type.startsWith("binary") ? dice.among("<", "<=", "=", "!=", ">=", ">") : dice.among("=", "!=");
    return operator + ", " + quoted(type + ':' + operand);
  }

  private static String quoted(String bytes) {
    return '\'' + bytes.replace("'", "''") + '\'';
  }

  String text() {
    return text(false);
  }

  /** HBase misreads two different operators in one pair of parentheses, so only the top relies on their order. */
  private String text(boolean enclosed) {
    if (operands.isEmpty()) return name + '(' + arguments + ')';
    Stream<String> texts = operands.stream().map(part -> 
        part.binding() > (enclosed ? 2 : binding()) ? part.text(enclosed) : '(' + part.text(true) + ')');
    return operands.size() == 1 ? name + ' ' + texts.findFirst().get()
        : texts.collect(Collectors.joining(' ' + name + ' '));
  }

  private int binding() {
    return operands.isEmpty() ? 3 : operands.size() == 1 ? 2 : name.equals("AND") ? 1 : 0;
  }

  /** Itself and all below it. */
  Stream<Expression> parts() {
    return Stream.concat(Stream.of(this), operands.stream().flatMap(Expression::parts));
  }

  boolean has(String... names) {
    return parts().anyMatch(part -> List.of(names).contains(part.name));
  }

  /** Whether one of {@code names} stands somewhere below an {@code operator}. */
  boolean hasUnder(String operator, String... names) {
    return parts().filter(part -> part.name.equals(operator)).flatMap(part -> part.operands.stream())
        .anyMatch(operand -> operand.has(names));
  }

  /** With each ColumnCountGetFilter as the page of columns that means the same. */
  Expression withPagesForCounts() {
    if (name.equals("ColumnCountGetFilter")) {
      return new Expression("ColumnPaginationFilter", arguments + ", 0", null, List.of());
    }
    return new Expression(name, arguments, javaOnly, operands.stream().map(Expression::withPagesForCounts).toList());
  }

  List<Expression> simpler() {
    List<Expression> simpler = new ArrayList<>(operands);
    for (int index = 0; index < operands.size(); ++index) {
      List<Expression> others = new ArrayList<>(operands);
      others.remove(index);
      if (others.size() > 1) simpler.add(new Expression(name, "", null, List.copyOf(others)));
      for (Expression operand : operands.get(index).simpler()) {
        List<Expression> changed = new ArrayList<>(others);
        changed.add(index, operand);
        simpler.add(new Expression(name, "", null, changed));
      }
    }
    return simpler;
  }
}
