#include "plugins/formats/bytes/record_builder.hpp"

#include <rowmill/text.hpp>

#include <algorithm>

namespace rowmill::formats {
namespace {

// Small enough to be in the cache still when map reads it.
constexpr size_t batch_bytes = size_t{256} << 10;

uint32_t number_of(const InputFile::Field& field, std::string_view other_content) {
  if (field.name.empty()) return field.number;
  const auto* found = std::ranges::find(row_field_names, field.name);
  if (found != row_field_names.end() && other_content.empty())
    return static_cast<uint32_t>(found - row_field_names.begin());
  throw Error(ErrorCode::invalid,
              "the job reads the field " + quote(field.name) + ", but the file holds " +
                  (other_content.empty() ? "a table's rows, whose fields are row, cells and schema"
                                         : std::string(other_content) +
                                               " and no table's rows; import it with --columns ROW,F:Q"));
}

}  // namespace

RecordBuilder::RecordBuilder(const InputFile& input, std::string_view other_content)
    : columns_(input.fields.size()) {
  if (other_content.empty() && input.expected_fields != 0) {
    throw Error(ErrorCode::invalid,
                "the file holds a table's rows, which name their own columns; import it without --columns");
  }
  for (const InputFile::Field& field : input.fields) numbers_.push_back(number_of(field, other_content));
}

bool RecordBuilder::wants(uint32_t field) const { return std::ranges::count(numbers_, field) != 0; }

void RecordBuilder::add(uint64_t position, const Fields& fields) {
  for (size_t slot = 0; slot < numbers_.size(); ++slot) {
    const uint32_t number = numbers_[slot];
    if (number < fields.size() && fields[number]) {
      columns_[slot].add(*fields[number]);
      bytes_ += fields[number]->size();
    } else {
      columns_[slot].add_absent();
    }
  }
  positions_.append_value(position);
  bytes_ += sizeof position;
}

bool RecordBuilder::is_full() const { return bytes_ >= batch_bytes; }

std::optional<Records> RecordBuilder::take() {
  if (positions_.empty()) return std::nullopt;
  Records records{.rows = static_cast<uint32_t>(positions_.size() / sizeof(uint64_t))};
  records.positions = positions_.take();
  auto columns = std::make_shared<std::vector<ColumnBuilder>>();
  for (ColumnBuilder& column : columns_)
    records.columns.push_back(columns->emplace_back(column.take()).view());
  records.shared = std::move(columns);
  bytes_ = 0;
  return records;
}

}  // namespace rowmill::formats
