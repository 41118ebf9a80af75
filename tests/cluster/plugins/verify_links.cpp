// Counts the rows of linked rings, and writes a line for each that is missing or not pointed at exactly once.
#include <rowmill/job.hpp>

struct VerifyLinks {
  enum Mention : uint8_t { is_there, is_pointed_at };
  using Value = int32_t;

  explicit VerifyLinks(rowmill::Setup& job) : previous(job.reads("f:previous")), broken(job.writes_lines()) {}

  void map(const rowmill::Row& row, rowmill::Emitter<Value>& out) const {
    out.emit(row.key(), is_there);
    if (const auto target = row.text(previous)) out.emit(*target, is_pointed_at);
  }

  void reduce(std::string_view key, rowmill::Values<Value> mentions, rowmill::Output& out) const {
    size_t pointers = 0;
    for (const Value mention : mentions) pointers += mention == is_pointed_at ? 1 : 0;
    const size_t rows = mentions.size() - pointers;
    if (rows == 1 && pointers == 1) return out.count("LINKED");
    out.write(broken,
              std::string(key) + " rows=" + std::to_string(rows) + " pointers=" + std::to_string(pointers));
  }

  rowmill::Input<std::string_view> previous;
  rowmill::TargetLines broken;
};

ROWMILL_JOB("verify-links", VerifyLinks)
