// How many rows and cells a table, each family and each column have, as HBase's CellCounter tells.
#include <rowmill/job.hpp>

#include <string>
#include <utility>

struct CellCount {
  // A row of the output; and for a count of one row's versions, their column.
  using Key = std::pair<std::string_view, std::string_view>;
  struct Value {
    int64_t rows = 0;
    int64_t cells = 0;
    void operator+=(const Value& other) {
      rows += other.rows;
      cells += other.cells;
    }
  };
  using Combiner = rowmill::Sum;
  using Emitter = rowmill::Emitter<Value, Key>;

  explicit CellCount(rowmill::Setup& job)
      : cells(job.reads_cells(rowmill::all_versions)),
        row_counter(job.counter("ROWS")),
        cell_counter(job.counter("CELLS")),
        row_count(job.writes<int64_t>("count:rows")),
        cell_count(job.writes<int64_t>("count:cells")) {
    job.needs_reducers(1);
    if (job.param_as<bool>("per-row", "false", "also count the versions of each column in each row"))
      versions = job.writes_family("versions");
  }

  void map(const rowmill::Row& row, Emitter& out) {
    const rowmill::Cells all = row.get(cells);
    ++total.rows;
    int64_t in_family = 0;
    for (auto next = all.begin(); next != all.end();) {
      const rowmill::Cell first = *next;
      const auto is_in_column = [&](const rowmill::Cell& cell) {
        return cell.qualifier == first.qualifier && cell.family == first.family;
      };
      int64_t in_column = 0;
      for (; next != all.end() && is_in_column(*next); ++next) ++in_column;
      name.assign("column ").append(first.family).append(":").append(first.qualifier);
      out.emit({name, ""}, {1, in_column});
      if (versions)
        out.emit({std::string("row ").append(row.key()), name.substr(name.find(' ') + 1)}, {1, in_column});

      total.cells += in_column;
      in_family += in_column;
      if (next == all.end() || (*next).family != first.family)
        out.emit({name.assign("family ").append(first.family), ""}, {1, std::exchange(in_family, 0)});
    }
  }

  void cleanup(Emitter& out) const {
    out.count(row_counter, total.rows);
    out.count(cell_counter, total.cells);
    out.emit({"total", ""}, total);
  }

  void reduce(const Key& key, rowmill::Values<Value> counts, rowmill::Output& out) {
    const auto [row, column] = key;
    const Value sum = rowmill::sum(counts);
    if (row == "total") {
      total = sum;
    } else if (column.empty()) {
      put(out, row, sum);
    } else {
      out.put(row, *versions, column, std::to_string(sum.cells));
    }
  }

  // Unlike reduce, it runs even if there are no rows.
  void cleanup(rowmill::Output& out) const { put(out, "total", total); }

  void put(rowmill::Output& out, std::string_view row, const Value& sum) const {
    out.put(row, cell_count, sum.cells);
    out.put(row, row_count, sum.rows);
  }

  rowmill::Input<rowmill::Cells> cells;
  rowmill::Counter row_counter;
  rowmill::Counter cell_counter;
  rowmill::Target<int64_t> row_count;
  rowmill::Target<int64_t> cell_count;
  std::optional<rowmill::TargetFamily> versions;
  Value total;  // of this task
  std::string name;
};

ROWMILL_JOB("cell-count", CellCount)
