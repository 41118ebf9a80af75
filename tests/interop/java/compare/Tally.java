package compare;

import java.util.Map;
import java.util.TreeMap;

/** What was covered and what differed. Threads may count at once, and one reads afterwards. */
final class Tally {
  private final Map<String, Map<String, Integer>> headings = new TreeMap<>();

  /** Returns the new count. */
  synchronized int count(String heading, String name) {
    return headings.computeIfAbsent(heading, key -> new TreeMap<>()).merge(name, 1, Integer::sum);
  }

  int of(String heading, String name) {
    return headings.getOrDefault(heading, Map.of()).getOrDefault(name, 0);
  }

  int total(String heading) {
    return headings.getOrDefault(heading, Map.of()).values().stream().mapToInt(count -> count).sum();
  }

  void print() {
    headings.forEach((heading, counts) -> {
      System.out.printf("%n%s: %,d%n", heading, total(heading));
      counts.forEach((name, count) -> System.out.printf("%,9d  %s%n", count, name));
    });
  }
}
