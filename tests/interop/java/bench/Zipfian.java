package bench;

/** Ranks from 0, by the method of Gray and others that YCSB uses. */
final class Zipfian {
  private static final double THETA = 0.99;
  private final double items;
  private final double total;
  private final double firstTwo = zeta(2);
  private final double eta;

  Zipfian(long items) {
    this.items = items;
    total = zeta(items);
    eta = (1 - Math.pow(2 / this.items, 1 - THETA)) / (1 - firstTwo / total);
  }

  /** {@code uniform} is in [0, 1). */
  long rank(double uniform) {
    if (uniform * total < firstTwo) return uniform * total < 1 ? 0 : 1;
    return (long) Math.min(items - 1, items * Math.pow(1 - eta * (1 - uniform), 1 / (1 - THETA)));
  }

  /** The sum of the weights: the first exactly, and the rest as an integral. */
  private static double zeta(long items) {
    long exact = Math.min(items, 32);
    double sum = 0;
    for (long item = 1; item <= exact; ++item) sum += Math.pow(item, -THETA);
    return sum + area(items) - area(exact);
  }

  private static double area(long end) {
    return Math.pow(end + 0.5, 1 - THETA) / (1 - THETA);
  }
}
