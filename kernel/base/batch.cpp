#include "kernel/base/batch.hpp"

#include <stdexcept>

namespace rowmill {
namespace {

size_t data_bytes(const ColumnView& column) {
  if (column.begins == nullptr) return size_t{column.values} * column.width;
  return column.values == 0 ? 0 : load<uint32_t>(column.ends, column.values - 1);
}

size_t offset_bytes(uint32_t values) { return (size_t{values} + 1) * sizeof(uint32_t); }
size_t code_bytes(uint32_t rows) { return size_t{rows} * sizeof(uint16_t); }
size_t presence_bytes(uint32_t rows) { return (size_t{rows} + 7) / 8; }

void pack_array(Packer& out, const void* array, size_t size) {
  array == nullptr ? out.nil() : out.bytes({static_cast<const char*>(array), size});
}

const char* unpack_array(PackedValue in, size_t size) {
  if (in.is_nil()) return nullptr;
  if (in.bytes().size() != size) throw Error(ErrorCode::invalid, "a column's array has the wrong length");
  return in.bytes().data();
}

ColumnView unpack_column(PackedValue in, uint32_t rows) {
  ColumnView column{};
  unpack(in.element(0), column.values);
  unpack(in.element(1), column.width);
  const std::string_view data = in.element(2).bytes();
  column.data = data.data();
  column.begins = unpack_array(in.element(3), offset_bytes(column.values));
  if (column.begins != nullptr) column.ends = column.begins + sizeof(uint32_t);
  column.codes = unpack_array(in.element(4), code_bytes(rows));
  column.present = reinterpret_cast<const uint8_t*>(unpack_array(in.element(5), presence_bytes(rows)));
  check_column(column, rows, data.size());
  return column;
}

}  // namespace

Batch Batch::of(std::vector<ColumnBuilder> builders) {
  Batch batch;
  for (ColumnBuilder& builder : builders) {
    batch.rows = builder.rows();
    batch.columns.push_back(builder.view());
  }
  batch.owner = std::make_shared<std::vector<ColumnBuilder>>(std::move(builders));
  return batch;
}

size_t Batch::bytes() const {
  size_t total = 0;
  for (const ColumnView& column : columns) {
    total += data_bytes(column) + (column.begins != nullptr ? offset_bytes(column.values) : 0) +
             (column.codes != nullptr ? code_bytes(rows) : 0);
  }
  return total;
}

void Batch::pack(Packer& out) const {
  if (selection || keys) throw std::logic_error("only a plain batch can be packed");
  out.array(1 + columns.size());
  out.unsigned_integer(rows);
  for (const ColumnView& column : columns) {
    if (column.begins != nullptr && column.ends != column.begins + sizeof(uint32_t)) {
      throw std::logic_error("only values that lie back to back can be packed");
    }
    out.array(6);
    out.unsigned_integer(column.values);
    out.unsigned_integer(column.width);
    out.bytes({column.data, data_bytes(column)});
    pack_array(out, column.begins, offset_bytes(column.values));
    pack_array(out, column.codes, code_bytes(rows));
    pack_array(out, column.present, presence_bytes(rows));
  }
}

void Batch::unpack(PackedValue in) {
  rowmill::unpack(in.element(0), rows);
  columns.clear();
  for (size_t index = 1; index < in.array_size(); ++index)
    columns.push_back(unpack_column(in.element(index), rows));
}

void check_column(const ColumnView& column, uint32_t rows, size_t data_bytes) {
  // No early exits, so that the loops vectorise.
  uint32_t faults = 0;
  if (column.begins == nullptr) {
    faults |= size_t{column.values} * column.width > data_bytes;
  } else {
    const auto limit = static_cast<uint32_t>(std::min<size_t>(data_bytes, UINT32_MAX));
    for (size_t index = 0; index < column.values; ++index) {
      const auto end = load<uint32_t>(column.ends, index);
      faults |= static_cast<uint32_t>(load<uint32_t>(column.begins, index) > end) |
                static_cast<uint32_t>(end > limit);
    }
  }
  if (column.codes == nullptr) {
    faults |= column.values < rows;
  } else {
    for (size_t row = 0; row < rows; ++row) faults |= load<uint16_t>(column.codes, row) >= column.values;
  }
  if (faults != 0) throw Error(ErrorCode::invalid, "a column points outside its data");
}

}  // namespace rowmill
