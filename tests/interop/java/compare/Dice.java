package compare;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Random parts of requests, from sets so small that requests meet. A string here stands for bytes, one to a
 * character.
 */
final class Dice {
  /** The families with a TTL keep the RECENT timestamps and not those below. */
  static final long EXPIRY = 1_000_000_000_000L;
  static final long RECENT = 1_500_000_000_000L;
  static final long FUTURE = 4_000_000_000_000L;
  static final String COUNTER = "n";
  private static final String E_ACUTE = "\u00C3\u00A9";

  private final SplittableRandom random;

  Dice(long seed) {
    random = new SplittableRandom(seed);
  }

  static byte[] bytes(String text) {
    return text.getBytes(ISO_8859_1);
  }

  static ByteBuffer buffer(String text) {
    return text == null ? null : ByteBuffer.wrap(bytes(text));
  }

  long seed() {
    return random.nextLong();
  }

  int below(int limit) {
    return random.nextInt(limit);
  }

  boolean oneIn(int cases) {
    return below(cases) == 0;
  }

  <T> T among(List<T> choices) {
    return choices.get(below(choices.size()));
  }

  String among(String... choices) {
    return among(List.of(choices));
  }

  <T> List<T> upTo(int most, Supplier<T> item) {
    return Stream.generate(item).limit(1 + below(most)).toList();
  }

  String row() {
    return String.join("", upTo(4, () -> among("a", "a", "b", "B", "'", "\0", "\u00FF", E_ACUTE)));
  }

  String family() {
    return among("one", "one", "one", "three", "three", "three", "three", "ttl", "ttlmin");
  }

  /** Never empty: with NEW_VERSION_BEHAVIOR, a delete in such a family can make HBase's reads and flushes fail. */
  String writtenQualifier() {
    return among("a", "a", "a", "ab", "b", "b", "\u00FF", COUNTER);
  }

  String qualifier() {
    return oneIn(10) ? "" : writtenQualifier();
  }

  String value() {
    return among("", "1", "10", "9", "x", "x", "Xy", "xy", "it's", "a\nb", "\u00FF\0", E_ACUTE, "\u00C3\u0089",
        "\0\0\0\0\0\0\0\7", "\u007F" + "\u00FF".repeat(7));
  }

  long timestamp() {
    return oneIn(50) ? FUTURE : oneIn(4) ? below(3) : RECENT + below(5);
  }
}
