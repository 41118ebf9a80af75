// Joins two tables on a column or the row key. It shows several inputs, a struct as the value, and secondary
// order: the right rows of a key reach reduce first, so that no row has to be held.
#include <rowmill/job.hpp>
#include <rowmill/structs.hpp>

#include <array>
#include <string>

#include "table_input.hpp"

struct Join {
  enum Side : uint8_t { left, right };  // the first --input and the second

  using Order = rowmill::Descending<Side>;
  struct Value {
    Side side = left;
    std::string_view key;
    std::string_view cells;
    ROWMILL_FIELDS(side, key, cells)
  };

  explicit Join(rowmill::Setup& job)
      : cells(job.reads_cells()),
        on{TableField(job, left, job.param("left", "ROW", "the first table's column to join on, or ROW")),
           TableField(job, right, job.param("right", "ROW", "the second table's column to join on, or ROW"))},
        keeps_unmatched(
            job.param_as<bool>("outer", "false", "also keep the first table's rows that have no match")),
        unmatched(job.counter("UNMATCHED_ROWS")) {
    job.expects_inputs(2);
    for (const Side side : {left, right}) {
      const rowmill::Place table = input_table(job, side);
      for (const auto& [family, settings] : table.families)
        families[side].add(job, table, family, (side == left ? "left_" : "right_") + family);
    }
  }

  void map(const rowmill::Row& row, rowmill::Emitter<Value, std::string_view, Order>& out) {
    const auto side = static_cast<Side>(row.input());
    // Left rows without a value meet under the empty key, which no right row has.
    const std::optional<std::string_view> value = on[side].text(row);
    if (!value && (side == right || !keeps_unmatched)) return out.skip();
    out.emit(value.value_or(""), {side}, {side, row.key(), row.get(cells).packed()});
  }

  void reduce(std::string_view /*value*/, rowmill::Values<Value> rows, rowmill::Output& out) {
    size_t matches = 0;
    for (const Value row : rows) {
      if (row.side == right) {
        ++matches;
      } else if (matches == 0) {
        out.count(unmatched);
        if (keeps_unmatched) put(out, joined_key(row.key, ""), row);
      } else {
        for (size_t index = 0; index < matches; ++index) {
          const Value match = rows[index];
          const std::string_view key = joined_key(row.key, match.key);
          put(out, key, row);
          put(out, key, match);
          out.progress();
        }
      }
    }
  }

  // A left row has at most one match among row keys, and then keeps its key. Otherwise the key is LEFT|RIGHT,
  // with % and | in LEFT written %25 and %7C so that no two pairs share one.
  std::string_view joined_key(std::string_view left_key, std::string_view right_key) {
    if (on[right].is_row_key()) return left_key;
    pair_key.clear();
    for (const char& byte : left_key)
      pair_key += byte == '%' ? "%25" : byte == '|' ? "%7C" : std::string_view(&byte, 1);
    return pair_key.append("|").append(right_key);
  }

  void put(rowmill::Output& out, std::string_view key, const Value& row) const {
    for (const rowmill::Cell cell : rowmill::Cells(row.cells))
      families[row.side].put(out, key, cell, ROWMILL_NOW);
  }

  rowmill::Input<rowmill::Cells> cells;
  std::array<TableField, 2> on;
  bool keeps_unmatched;
  rowmill::Counter unmatched;
  std::array<FamilyCopies, 2> families;
  std::string pair_key;
};

ROWMILL_JOB("join", Join)
