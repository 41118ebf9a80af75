// For the formats that decode their records, so that a batch cannot point into the file's bytes.
#pragma once

#include <rowmill/format.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace rowmill::formats {

// Such a record has up to three fields. In a file of a table's rows they have these names; docs/export.md
// says what they hold.
inline constexpr std::array<std::string_view, 3> row_field_names = {"row", "cells", "schema"};
inline constexpr uint32_t schema_field = 2;

class RecordBuilder {
 public:
  using Fields = std::array<std::optional<std::string_view>, row_field_names.size()>;

  // `other_content` is empty if the file holds a table's rows, and else says what it holds. Throws if the job
  // asks for what the file cannot give.
  explicit RecordBuilder(const InputFile& input, std::string_view other_content = "");

  bool wants(uint32_t field) const;
  void add(uint64_t position, const Fields& fields);
  bool is_full() const;
  // What was added since the last call, if anything.
  std::optional<Records> take();

 private:
  std::vector<uint32_t> numbers_;  // of the fields that the job reads
  std::vector<ColumnBuilder> columns_;
  Buffer positions_;
  size_t bytes_ = 0;
};

}  // namespace rowmill::formats
