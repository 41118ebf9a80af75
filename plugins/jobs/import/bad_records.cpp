#include "bad_records.hpp"

#include <algorithm>
#include <atomic>
#include <fstream>
#include <optional>

namespace rowmill::importing {
namespace {

// A line's number costs a pass over the file before it.
constexpr int notes_per_instance = 3;
constexpr int notes_per_worker = 9;

// Nothing for a compressed file.
std::optional<uint64_t> line_at(const std::string& path, uint64_t offset) {
  constexpr std::string_view compressed[] = {"\x1F\x8B", "\x28\xB5\x2F\xFD", "P*M\x18", "BZh"};
  std::ifstream file(path, std::ios::binary);
  std::string piece;
  uint64_t line = 1;
  char last = 0;
  std::string start(4, '\0');
  file.read(start.data(), 4).seekg(0);
  if (std::ranges::any_of(compressed, [&](auto mark) { return start.starts_with(mark); }))
    return std::nullopt;
  for (uint64_t passed = 0; passed < offset; passed += piece.size()) {
    piece.resize(std::min<uint64_t>(offset - passed, size_t{1} << 16));
    if (!file.read(piece.data(), static_cast<std::streamsize>(piece.size()))) return std::nullopt;
    for (const char byte : piece) {
      line += static_cast<uint64_t>(byte == '\r') |
              (static_cast<uint64_t>(byte == '\n') & static_cast<uint64_t>(last != '\r'));
      last = byte;
    }
  }
  return line;
}

}  // namespace

BadRecords::BadRecords(Setup& job)
    : are_skipped_(job.file_option("skip-bad-lines").has_value()),
      root_(job.file_option("root").value_or("")),
      counter_(job.counter("BAD_LINES")) {
  for (const Place& input : job.inputs()) {
    const std::string& format = input.format;
    has_lines_.push_back(!job.file_option("encoding") &&
                         (format == "csv" || format == "tsv" || format == "text" || format == "jsonl"));
  }
}

void BadRecords::add(Row record, std::string_view key, const std::string& fault, Context& out) {
  if (!are_skipped_) throw Error(ErrorCode::invalid, fault);
  out.count(counter_);
  static std::atomic<int> notes = 0;  // a worker runs one job
  if (skipped_ == notes_per_instance) return;
  ++skipped_;
  if (notes++ >= notes_per_worker) return;
  const std::string path(record.file());
  const auto line = has_lines_.at(record.input())
                        ? line_at(path.starts_with('/') ? root_ + path : path, record.position())
                        : std::nullopt;
  out.note("skipped " + path + ": " + (line ? "line " + std::to_string(*line) : "row " + quote(key)) + ": " +
           fault);
}

}  // namespace rowmill::importing
