// How many rows have each value of one column.
#include <rowmill/job.hpp>

struct ColumnCount {
  using Value = int64_t;
  using Combiner = rowmill::Sum;

  explicit ColumnCount(rowmill::Setup& job)
      : column(job.reads(job.param("column", "column:source", "the column whose values are counted"))),
        count(job.writes<int32_t>("column:count")) {
    job.map_depends_only_on_columns();
  }

  void map(const rowmill::Row& row, rowmill::Emitter<int64_t>& out) const {
    const auto value = row.text(column);
    if (!value) return out.skip();
    out.emit(*value, 1);
  }

  void reduce(std::string_view value, rowmill::Values<int64_t> counts, rowmill::Output& out) const {
    out.put(value, count, rowmill::sum(counts));
  }

  rowmill::Input<std::string_view> column;
  rowmill::Target<int32_t> count;
};

ROWMILL_JOB("column-count", ColumnCount)
