package compare;

import static server.Program.expect;

import compare.Read.Option;
import compare.Write.Marker;
import compare.Write.Trait;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.hadoop.hbase.filter.FuzzyRowFilter;
import org.apache.hadoop.hbase.thrift2.generated.TColumnValue;

/**
 * The differences that the docs explain, each under the name that they give it. A test here sees only a case that
 * has been shrunk, so all that the case still has is needed for the difference.
 */
final class Known {
  static final String UPKEEP = "Flushes and compactions";
  static final String ONE_CALL = "Several changes in one call";
  static final String READ_WITH_HISTORY = "Reads that depend on history";
  private static final String COLUMN_COUNT = "`ColumnCountGetFilter`";
  private static final String FUZZY = "`FuzzyRowFilter`";
  private static final String BATCH = "A batch size with a filter on rows";
  private static final String EMPTY_PAGE = "A page of columns with an empty qualifier";
  private static final String PREFIX = "`PrefixFilter`";
  private static final String REGEXES = "Regexes";
  private static final Pattern HALF_VALID_UTF8 = Pattern.compile("xC3[^ =]*xFF|xFF[^ =]*xC3");

  private record Case<T>(String name, Predicate<T> test) {}

  private static final String[] ON_KEYS = {"RowFilter", "PrefixFilter", "InclusiveStopFilter"};
  private static final String[] ON_ROWS =
      {"SingleColumnValueFilter", "SingleColumnValueExcludeFilter", "DependentColumnFilter", "PageFilter"};
  private static final String[] SEEKING = {"ColumnPrefixFilter", "MultipleColumnPrefixFilter", "ColumnRangeFilter",
      "TimestampsFilter", "PrefixFilter"};
  private static final String[] ON_CELLS = {"ColumnPrefixFilter", "MultipleColumnPrefixFilter", "ColumnRangeFilter",
      "TimestampsFilter", "FamilyFilter", "QualifierFilter", "ValueFilter", "ColumnValueFilter", "FirstKeyOnlyFilter",
      "ColumnPaginationFilter", "DependentColumnFilter"};
  /** Their verdict depends on the cells that they were shown before. */
  private static final String[] WATCHING = {"SingleColumnValueFilter", "SingleColumnValueExcludeFilter",
      "DependentColumnFilter", "ColumnPaginationFilter", "FirstKeyOnlyFilter", "SKIP", "WHILE"};

  private static final List<Case<Replay.Outcome>> WRITES = List.of(
      new Case<>("An invalid change among others", Known::isInvalidAmongOthers),
      new Case<>("One column twice in an increment or append",
          least -> isUpdate(least.last()) && least.last().traits.contains(Trait.COLUMN_TWICE)
          && Stream.concat(least.onlyOurs().stream(), least.onlyTheirs().stream())
          .map(cell -> List.of(cell.family, cell.qualifier)).distinct().count() <= 1),
      new Case<>("An increment or append of a future cell", least -> isUpdate(least.last())
          && least.ourAnswer().contains("@F0") && least.theirAnswer().contains("@F1")),
      new Case<>("A condition on a future cell", least -> least.last().kind.startsWith("check") && least.sameAnswer()
          && hasOnly(least.onlyTheirs(), cell -> cell.timestamp >= Dice.FUTURE && least.last().markers.stream()
          .anyMatch(marker -> marker.isAbout(cell) && marker.timestamp() == Long.MAX_VALUE))),
      new Case<>("A deleted version's place", least -> hidesOnly(least, cell -> isBehindDeletedVersion(cell, least))),
      new Case<>("A version put three times", least -> hidesOnly(least, cell -> isBehindRepeatedPut(cell, least))));

  private static final List<Case<Read>> FILTERS = List.of(
      new Case<>("`substring`", read -> read.filter().parts().anyMatch(Known::searchesForBytes)),
      new Case<>("Nested prefixes", read -> read.filter().parts().anyMatch(Known::hasNestedPrefixes)),
      new Case<>("`SKIP` of a filter on rows", read -> read.filter().hasUnder("SKIP", ON_KEYS)
          || read.filter().hasUnder("SKIP", ON_ROWS) || read.filter().hasUnder("SKIP", "WHILE")),
      new Case<>("`SKIP` or `WHILE` of a page of columns", read -> Stream.of("SKIP", "WHILE")
          .anyMatch(operator -> read.filter().hasUnder(operator, "ColumnPaginationFilter"))),
      new Case<>("Filters that remove cells last",
          read -> read.filter().hasUnder("WHILE", "DependentColumnFilter", "SingleColumnValueExcludeFilter")
          || read.filter().hasUnder("AND", "DependentColumnFilter")),
      new Case<>("`OR` of rows and cells", read -> read.filter().hasUnder("OR", "SKIP", "WHILE", "PageFilter",
          "DependentColumnFilter", "SingleColumnValueExcludeFilter")
          || read.filter().hasUnder("OR", "SingleColumnValueFilter")
          && (read.filter().has(ON_CELLS) || read.filter().has("InclusiveStopFilter"))),
      new Case<>("`WHILE` in a reversed scan", read -> read.has(Option.REVERSED)
          && read.filter().hasUnder("WHILE", "InclusiveStopFilter", "PrefixFilter")),
      new Case<>("`WHILE` at a row with no cell selected",
          read -> read.filter().has("WHILE") && (read.has(Option.COLUMNS) || read.has(Option.TIME_RANGE))),
      new Case<>(PREFIX, read -> read.filter().parts().anyMatch(part -> part.name().equals("PrefixFilter")
          && (read.has(Option.REVERSED) ? part.arguments().contains("\u00FF") : part.arguments().contains("\0")))),
      new Case<>("`OR` in a reversed scan", read -> read.has(Option.REVERSED) && read.filter().hasUnder("OR", SEEKING)),
      new Case<>("A later filter that skips ahead", read -> hasInTurn(read, WATCHING, ON_CELLS)
          || hasInTurn(read, WATCHING, "PrefixFilter")),
      new Case<>("`WHILE` after a filter on rows", read -> hasInTurn(read, ON_ROWS, "WHILE")),
      new Case<>("Versions beyond the read's limit", read -> read.limitsVersions() && read.filter().has(
          "SingleColumnValueFilter", "SingleColumnValueExcludeFilter", "DependentColumnFilter", "SKIP", "WHILE")),
      new Case<>("`KeyOnlyFilter` twice, or under `OR`", read -> read.filter().hasUnder("OR", "KeyOnlyFilter")
          || read.filter().parts().filter(part -> part.name().equals("KeyOnlyFilter")).count() > 1),
      new Case<>("`PageFilter`", read -> read.filter().has("PageFilter") && !read.filter().operands().isEmpty()));

  static void checkDocumented(Path docs) throws IOException {
    String pages = Files.readString(docs.resolve("hbase-differences.md"))
        + Files.readString(docs.resolve("filters.md"));
    Stream.of(Stream.of(UPKEEP, ONE_CALL, READ_WITH_HISTORY, COLUMN_COUNT, FUZZY, BATCH, EMPTY_PAGE, REGEXES),
        WRITES.stream().map(Case::name), FILTERS.stream().map(Case::name))
        .flatMap(names -> names).forEach(name -> expect(pages.contains("| " + name + " |"), "the docs lack " + name));
  }

  static Optional<String> cause(Replay.Outcome least) {
    return first(WRITES, least);
  }

  /** {@code stored} shows the rows at which the answers part. */
  static Optional<String> cause(Read least, String ourAnswer, String theirAnswer, String stored) {
    if (!least.has(Option.FILTER) || ourAnswer.equals(Gateway.REFUSED)) return Optional.empty();
    Expression filter = least.filter();
    if (theirAnswer.equals(Gateway.REFUSED)) {
      if (least.has(Option.BATCH) && (filter.has(ON_ROWS) || filter.has("SKIP", "WHILE"))) return Optional.of(BATCH);
      return Optional.of(PREFIX).filter(name -> least.has(Option.COLUMNS) && filter.has("PrefixFilter"));
    }
    if (filter.javaOnly() instanceof FuzzyRowFilter fuzzy) {
      return Optional.of(FUZZY).filter(name -> ourAnswer.equals(withoutShortKeys(theirAnswer, least, fuzzy)));
    }
    boolean pagesEmptyQualifier = filter.has("ColumnPaginationFilter") && stored.contains(":@");
    boolean matchesMixedBytes = filter.text().contains("regexstring:") && HALF_VALID_UTF8.matcher(stored).find();
    return first(FILTERS, least)
        .or(() -> Optional.ofNullable(pagesEmptyQualifier ? EMPTY_PAGE : matchesMixedBytes ? REGEXES : null));
  }

  /** For a read in which HBase gives rowmill's answer once a page of columns stands for ColumnCountGetFilter. */
  static Optional<String> causeOfCount(Read least) {
    return Optional.of(COLUMN_COUNT)
        .filter(name -> least.scans() || hasInTurn(least, WATCHING, "ColumnCountGetFilter"));
  }

  private static <T> Optional<String> first(List<Case<T>> cases, T least) {
    return cases.stream().filter(known -> known.test.test(least)).map(Case::name).findFirst();
  }

  private static boolean hasOnly(List<TColumnValue> cells, Predicate<TColumnValue> test) {
    return !cells.isEmpty() && cells.stream().allMatch(test);
  }

  /** Whether the whole difference is that HBase lacks cells that pass the test. */
  private static boolean hidesOnly(Replay.Outcome least, Predicate<TColumnValue> test) {
    return least.sameAnswer() && least.onlyTheirs().isEmpty() && hasOnly(least.onlyOurs(), test);
  }

  /** That rowmill's refusal changed nothing was checked at the write. */
  private static boolean isInvalidAmongOthers(Replay.Outcome least) {
    if (!least.last().traits.contains(Trait.INVALID) || !least.ourAnswer().equals(Gateway.REFUSED)) return false;
    return least.last().kind.endsWith("Multiple") ? least.sameAnswer()
        : least.theirAnswer().equals("false") && least.sameRow();
  }

  /** Whether a newer version's delete is followed, in the last write, by a delete that ends short of the cell. */
  private static boolean isBehindDeletedVersion(TColumnValue cell, Replay.Outcome least) {
    Predicate<Marker> endsShort = marker -> !marker.ofVersion() && marker.timestamp() < cell.timestamp;
    return least.history().stream().flatMap(write -> write.markers.stream()).filter(marker -> marker.isAbout(cell))
        .dropWhile(marker -> !marker.ofVersion() || marker.timestamp() <= cell.timestamp)
        .anyMatch(endsShort.and(least.last().markers::contains));
  }

  /** Whether the last write puts a newer version yet again, after a delete that spares the cell. */
  private static boolean isBehindRepeatedPut(TColumnValue cell, Replay.Outcome least) {
    List<Long> times = least.history().stream().flatMap(write -> write.timesPut(cell)).toList();
    return least.last().timesPut(cell).anyMatch(time -> time > cell.timestamp && Collections.frequency(times, time) > 2)
        && least.history().stream().flatMap(write -> write.markers.stream())
        .anyMatch(marker -> marker.isAbout(cell) && marker.timestamp() != cell.timestamp);
  }

  /** What {@code answer} would be if no key that ends before the last fixed byte had passed. */
  private static String withoutShortKeys(String answer, Read read, FuzzyRowFilter fuzzy) {
    byte[] mask = fuzzy.getFuzzyKeys().get(0).getSecond();
    int length = IntStream.range(0, mask.length).filter(index -> mask[index] == 0).max().orElse(-1) + 1;
    List<String> lines = answer.lines().toList();
    if (read.scans()) {
      return String.join("\n", lines.stream().filter(line -> Gateway.keyOf(line).length() >= length).toList());
    }
    String absent = read.kind().startsWith("exists") ? "false" : Gateway.NO_CELLS;
    return String.join("\n", IntStream.range(0, lines.size())
        .mapToObj(index -> read.values().rows().get(index).length() < length ? absent : lines.get(index)).toList());
  }

  private static boolean isUpdate(Write write) {
    return write.kind.equals("increment") || write.kind.equals("append");
  }

  private static boolean searchesForBytes(Expression part) {
    String decoded = new String(Dice.bytes(part.arguments()), StandardCharsets.UTF_8);
    return decoded.contains("'substring:") && decoded.indexOf('\uFFFD', decoded.indexOf("'substring:")) >= 0;
  }

  private static boolean hasNestedPrefixes(Expression part) {
    List<String> prefixes = List.of(part.arguments().replace("'", "").split(", ", -1));
    return part.name().equals("MultipleColumnPrefixFilter")
        && prefixes.stream().anyMatch(one -> prefixes.stream().filter(other -> other.startsWith(one)).count() > 1);
  }

  /** Whether an AND has one of {@code earlier} to the left of one of {@code later}. */
  private static boolean hasInTurn(Read read, String[] earlier, String... later) {
    return read.filter().parts().filter(part -> part.name().equals("AND")).anyMatch(part -> part.operands().stream()
        .dropWhile(operand -> !operand.has(earlier)).skip(1).anyMatch(operand -> operand.has(later)));
  }
}
