// How many rows a scan has, as HBase's RowCounter tells.
#include <rowmill/job.hpp>

#include <stdexcept>
#include <string>

struct RowCount {
  using Value = int64_t;

  explicit RowCount(rowmill::Setup& job)
      : expected(job.param_as<int64_t>("expected", "-1", "fail unless there are so many rows; -1 for any")),
        counter(job.counter("ROWS")),
        count(job.writes<int64_t>("count:rows")) {
    job.needs_reducers(1);
  }

  void map(const rowmill::Row& /*row*/, rowmill::Emitter<Value>& /*out*/) { ++rows; }

  void cleanup(rowmill::Emitter<Value>& out) const {
    out.count(counter, rows);
    out.emit("", rows);
  }

  void reduce(std::string_view /*key*/, rowmill::Values<Value> counts, rowmill::Output& /*out*/) {
    rows = rowmill::sum(counts);
  }

  // Unlike reduce, it runs even if there are no rows.
  void cleanup(rowmill::Output& out) const {
    if (expected >= 0 && rows != expected) {
      throw std::runtime_error("there are " + std::to_string(rows) + " rows, and -D expected is " +
                               std::to_string(expected));
    }
    out.put("total", count, rows);
  }

  int64_t expected;
  rowmill::Counter counter;
  rowmill::Target<int64_t> count;
  int64_t rows = 0;  // of this task
};

ROWMILL_JOB("row-count", RowCount)
