#include "storage/log/record.hpp"

#include <rowmill/error.hpp>

#include <type_traits>

namespace rowmill::storage {
namespace {

static_assert(sizeof(RecordHeader) == 56 && std::has_unique_object_representations_v<RecordHeader>);

template <class Size>
void append_sized(Buffer& out, std::string_view bytes) {
  out.append_value(static_cast<Size>(bytes.size()));
  out.append(bytes);
}

std::string_view take_bytes(std::string_view& from, size_t size) {
  if (size > from.size()) throw Error(ErrorCode::damaged, "damaged: a record is cut short");
  const std::string_view taken = from.substr(0, size);
  from.remove_prefix(size);
  return taken;
}

template <class T>
T take(std::string_view& from) {
  return load<T>(take_bytes(from, sizeof(T)).data());
}

template <class Size>
std::string_view take_sized(std::string_view& from) {
  return take_bytes(from, take<Size>(from));
}

}  // namespace

void append_record(Buffer& records, const Record& record) {
  records.append_value(record.header);
  append_sized<uint64_t>(records, record.details);
  append_sized<uint64_t>(records, record.rows);
}

Record take_record(std::string_view& records) {
  Record record;
  record.header = take<RecordHeader>(records);
  record.details = take_sized<uint64_t>(records);
  record.rows = take_sized<uint64_t>(records);
  return record;
}

void append_row(Buffer& rows, std::string_view key, std::span<const Cell> cells) {
  append_sized<uint16_t>(rows, key);
  rows.append_value(cells.front().sequence);
  rows.append_value(static_cast<uint32_t>(cells.size()));
  for (const Cell& cell : cells) {
    rows.append_value(cell.kind);
    rows.append_value(cell.timestamp);
    append_sized<uint8_t>(rows, cell.family);
    append_sized<uint32_t>(rows, cell.qualifier);
    append_sized<uint32_t>(rows, cell.value);
  }
}

std::string_view take_row(std::string_view& rows, std::vector<Cell>& cells) {
  const std::string_view key = take_sized<uint16_t>(rows);
  if (key.empty()) throw Error(ErrorCode::damaged, "damaged: a row has no key");
  auto sequence = take<uint64_t>(rows);
  cells.clear();
  for (auto left = take<uint32_t>(rows); left > 0; --left) {
    Cell& cell = cells.emplace_back();
    cell.sequence = sequence++;
    cell.kind = take<CellKind>(rows);
    cell.timestamp = take<int64_t>(rows);
    cell.family = take_sized<uint8_t>(rows);
    cell.qualifier = take_sized<uint32_t>(rows);
    cell.value = take_sized<uint32_t>(rows);
  }
  return key;
}

}  // namespace rowmill::storage
