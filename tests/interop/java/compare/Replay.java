package compare;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import org.apache.hadoop.hbase.thrift2.generated.TColumnValue;
import org.apache.hadoop.hbase.thrift2.generated.TResult;
import org.apache.thrift.TException;

/** Repeats a row's writes on a new row of a table that is never flushed. */
final class Replay {
  /** {@code history} ends with the first write after which the systems differ, if there is one. */
  record Outcome(List<Write> history, String ourAnswer, TResult ourRow, String theirAnswer, TResult theirRow) {
    boolean agreed() {
      return sameAnswer() && sameRow();
    }

    boolean sameAnswer() {
      return ourAnswer.equals(theirAnswer);
    }

    boolean sameRow() {
      return Gateway.shown(ourRow).equals(Gateway.shown(theirRow));
    }

    Write last() {
      return history.get(history.size() - 1);
    }

    List<TColumnValue> onlyOurs() {
      return without(ourRow, theirRow);
    }

    List<TColumnValue> onlyTheirs() {
      return without(theirRow, ourRow);
    }

    private static List<TColumnValue> without(TResult row, TResult other) {
      List<String> unmatched = new ArrayList<>(other.columnValues.stream().map(Gateway::shown).toList());
      List<TColumnValue> cells = new ArrayList<>(row.columnValues);
      cells.removeIf(cell -> unmatched.remove(Gateway.shown(cell)));
      return cells;
    }

    @Override
    public String toString() {
      return history.stream().map(Write::toString).collect(Collectors.joining("; ")) + "\n  rowmill: " + ourAnswer
          + "; " + Gateway.shown(ourRow) + "\n  HBase:   " + theirAnswer + "; " + Gateway.shown(theirRow);
    }
  }

  private static final AtomicInteger ROWS_USED = new AtomicInteger();

  private final Gateway ours;
  private final Gateway theirs;

  Replay(Gateway ours, Gateway theirs) {
    this.ours = ours;
    this.theirs = theirs;
  }

  /** Two writes in one millisecond would be one version in one system, and perhaps two in the other. */
  static void waitUntilAfter(long millisecond) {
    while (System.currentTimeMillis() <= millisecond) LockSupport.parkNanos(200_000);
  }

  /** With {@code apart}, HBase gets a call for each cell or marker. */
  Outcome run(List<Write> history, boolean apart) throws TException {
    String key = "r" + ROWS_USED.incrementAndGet();
    Outcome outcome = null;
    for (int done = 1; done <= history.size() && (outcome == null || outcome.agreed()); ++done) {
      var write = new Write(history.get(done - 1).seed, key);
      String ourAnswer = ours.answer(write.call);
      String theirAnswer = theirs.answer(apart ? write.apart() : write.call);
      long written = System.currentTimeMillis();
      outcome = new Outcome(history.subList(0, done), ourAnswer, ours.everyVersion(key), theirAnswer,
          theirs.everyVersion(key));
      waitUntilAfter(written);
    }
    return outcome;
  }

  /** Leaves out each write without which the systems still differ. */
  Outcome shrink(Outcome outcome) throws TException {
    Outcome last = run(outcome.history.subList(outcome.history.size() - 1, outcome.history.size()), true);
    if (!last.agreed()) return last;
    for (int index = 0; index < outcome.history.size() - 1;) {
      List<Write> shorter = new ArrayList<>(outcome.history);
      shorter.remove(index);
      Outcome trial = run(shorter, true);
      if (trial.agreed()) {
        ++index;
      } else {
        outcome = trial;
      }
    }
    return outcome;
  }
}
