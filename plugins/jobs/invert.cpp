// An index from a column's value to the keys of the rows that have it: info:name, info:name.2, and so on.
#include <rowmill/job.hpp>

#include <string>

struct Invert {
  using Value = std::string_view;

  explicit Invert(rowmill::Setup& job)
      : column(job.reads(job.param("column", "info:name", "the column to index"))),
        first(job.writes("info:name")),
        further(job.writes_family("info")) {}

  void map(const rowmill::Row& row, rowmill::Emitter<Value>& out) const {
    const auto value = row.text(column);
    if (!value) return out.skip();
    out.emit(*value, row.key());
  }

  // Values come in the order of the input, which is key order.
  void reduce(std::string_view value, rowmill::Values<Value> keys, rowmill::Output& out) const {
    uint64_t place = 0;
    for (const std::string_view key : keys) {
      if (++place == 1) {
        out.put(value, first, key);
      } else {
        out.put(value, further, "name." + std::to_string(place), key);
      }
    }
  }

  rowmill::Input<std::string_view> column;
  rowmill::Target<std::string_view> first;
  rowmill::TargetFamily further;
};

ROWMILL_JOB("invert", Invert)
