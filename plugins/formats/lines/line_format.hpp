// The formats whose records are lines: text, tsv and csv. A record's position is the offset of its first
// byte.
#pragma once

#include <rowmill/format.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "plugins/formats/lines/layout.hpp"
#include "plugins/formats/lines/skipped_lines.hpp"

namespace rowmill::formats {

// A split's description is this, and then the number of each field that the job reads, as a uint32.
struct LineSplit {
  uint64_t begin = 0;  // both lie between records
  uint64_t end = 0;
  uint32_t max_width = 0;
  Dialect dialect;
  bool needs_separator = false;
  uint8_t padding = 0;
};

std::vector<Split> plan_lines(const InputFile& input, Dialect own, uint64_t split_bytes,
                              const Summary& summary);

class LineReader {
 public:
  LineReader(const InputFile& input, std::string_view split);

  std::optional<Records> next(const Summary& summary);

 private:
  class Builder;

  bool read_chunk();
  Records tokenize(const Summary& summary);
  // Whether the record is to be kept; if not, it has been counted.
  bool admit(Record record, const Summary& summary);
  std::string fault_in(Record record) const;
  [[noreturn]] void refuse(size_t offset, const std::string& reason) const;

  std::string path_;
  TextFile file_;
  LineSplit split_;
  bool skips_bad_lines_;
  SkippedLines skipped_;
  std::vector<uint32_t> numbers_;  // of the fields to keep, ascending, each once; then one that no field has
  std::vector<uint32_t> slots_;    // for each field that the job reads, its place in numbers_
  std::unique_ptr<Source> source_;

  std::shared_ptr<Buffer> chunk_;  // which batches point into
  uint64_t chunk_begin_;
  bool is_last_chunk_ = false;
  Marks marks_;
  std::optional<Tokenizer> tokenizer_;
  std::optional<Record> unfinished_;  // the record in which the chunk ends
  int64_t empty_lines_ = 0;
  int64_t bad_lines_ = 0;
};

template <Dialect Own>
struct LineFormat : LineReader {
  using LineReader::LineReader;

  static std::vector<std::string> header(const InputFile& input) {
    return find_layout(input, TextFile(input), Own).header;
  }
  static std::vector<Split> plan(const InputFile& input, uint64_t split_bytes, const Summary& summary) {
    return plan_lines(input, Own, split_bytes, summary);
  }
  static std::string locate(const InputFile& input, uint64_t position) {
    return TextFile(input).locate(position);
  }
};

}  // namespace rowmill::formats
