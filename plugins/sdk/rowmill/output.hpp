// Where reduce, or the map of a job without one, puts its results.
#pragma once

#include <rowmill/buffer.hpp>
#include <rowmill/cells.hpp>
#include <rowmill/context.hpp>
#include <rowmill/destination.hpp>
#include <rowmill/types.hpp>

#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rowmill {

namespace detail {
template <class Job>
class JobAdapter;
}

// Rows may come in any order. Puts and deletes apply in the order given, and so the greater reduce key's
// last. Without a timestamp they get the time of the job's commit.
class Output : public Context {
 public:
  explicit Output(detail::Declared& declared) : Context(declared), parts_(std::max(declared.outputs, 1U)) {}

  // An integer that does not fit the column fails the job. A number put in a string column is decimal text.
  template <class T, class Value>
  [[gnu::always_inline]] void put(std::string_view row, Target<T> column, const Value& value,
                                  int64_t timestamp = ROWMILL_NOW) {
    Buffer& data = start_cell(column.output, row, timestamp);
    const size_t value_begin = data.size();
    if constexpr (std::same_as<T, std::string_view> && std::is_arithmetic_v<Value>) {
      append_number(data, value);
    } else if constexpr (std::integral<T> && !std::same_as<T, bool>) {
      if (!std::in_range<T>(value)) [[unlikely]]
        refuse_range(column.index, std::to_string(value), type_of<T>());
      append_stored(data, static_cast<T>(value));
    } else {
      append_stored<T>(data, value);
    }
    end_cell(column.output, column.index, value_begin, "", timestamp, CellKind::put);
  }

  // Stores `value` as it is; rowmill::stored gives a number's bytes.
  void put(std::string_view row, TargetFamily family, std::string_view qualifier, std::string_view value,
           int64_t timestamp = ROWMILL_NOW) {
    add(row, family.output, family.index, {{}, qualifier, value, timestamp});
  }

  // A put or a delete, as its kind says, in any family.
  void put(std::string_view row, TargetTable table, const Cell& cell) {
    add(row, table.output, family(table, cell.family).index, cell);
  }

  // Deletes the column's versions up to the timestamp.
  template <class T>
  void erase(std::string_view row, Target<T> column, int64_t up_to = ROWMILL_NOW) {
    add(row, column.output, column.index, {.timestamp = up_to, .kind = CellKind::delete_column});
  }

  void erase(std::string_view row, TargetFamily family, std::string_view qualifier,
             int64_t up_to = ROWMILL_NOW) {
    add(row, family.output, family.index, {{}, qualifier, {}, up_to, CellKind::delete_column});
  }

  // Deletes the family's cells in that row.
  void erase(std::string_view row, TargetFamily family, int64_t up_to = ROWMILL_NOW) {
    add(row, family.output, family.index, {.timestamp = up_to, .kind = CellKind::delete_family});
  }

  // Deletes the row.
  void erase(std::string_view row, TargetTable table, int64_t up_to = ROWMILL_NOW) {
    add(row, table.output, table.index, {.timestamp = up_to, .kind = CellKind::delete_family});
  }

  template <class T>
  void erase_version(std::string_view row, Target<T> column, int64_t timestamp) {
    add(row, column.output, column.index, {.timestamp = timestamp, .kind = CellKind::delete_version});
  }

  // Writes `line` as it is, and a line end.
  void write(TargetLines lines, std::string_view line) {
    Part& part = parts_[lines.output];
    part.row_size = 0;
    const size_t value_begin = part.data.size();
    part.data.append(line);
    end_cell(lines.output, lines.index, value_begin, "", ROWMILL_NOW, CellKind::put);
  }

  // Declares a family or a column's type that is known only now.
  TargetFamily family(TargetTable table, std::string_view name) {
    auto& families = parts_[table.output].families;
    if (const auto known = families.find(name); known != families.end()) return known->second;
    return families[std::string(name)] = Destination(declared(), table.output).writes_family(name);
  }

  // If the job has to make that family, it gets these settings.
  void declare_family(TargetTable table, std::string_view name, FamilySettings settings) {
    Destination(declared(), table.output).writes_family(name, settings);
  }

  void declare_type(TargetTable table, std::string_view column, Type type) {
    auto& types = parts_[table.output].types;
    if (const auto known = types.find(column); known != types.end() && known->second == type) return;
    types[std::string(column)] = type;
    Destination(declared(), table.output).writes_stored(column, type);
  }

 private:
  template <class Job>
  friend class detail::JobAdapter;

  static constexpr size_t batch_bytes = size_t{1} << 20;

  // What waits for one output.
  struct Part {
    Buffer data;
    Buffer cells;
    uint32_t row_begin = 0;  // the row of the last cell
    uint16_t row_size = 0;
    std::map<std::string, TargetFamily, std::less<>> families;
    std::map<std::string, Type, std::less<>> types;
  };

  void finish() {
    for (uint32_t output = 0; output < parts_.size(); ++output) {
      if (!parts_[output].cells.empty()) hand_over(output);
    }
    report_counts();
  }

  [[gnu::always_inline]] void add(std::string_view row, uint32_t output, uint32_t target, const Cell& cell) {
    const bool is_of_family =
        cell.kind == CellKind::delete_family || cell.kind == CellKind::delete_family_version;
    Buffer& data = start_cell(output, row, cell.timestamp);
    const size_t value_begin = data.size();
    if (cell.kind == CellKind::put) data.append(cell.value);
    end_cell(output, target, value_begin, is_of_family ? "" : cell.qualifier, cell.timestamp, cell.kind);
  }

  // Returns where the value goes.
  [[gnu::always_inline]] Buffer& start_cell(uint32_t output, std::string_view row, int64_t timestamp) {
    if (row.empty() || row.size() > max_row_bytes || timestamp < 0) [[unlikely]]
      refuse_cell(row, timestamp);
    Part& part = parts_[output];
    if (!same_bytes(row, {part.data.data() + part.row_begin, part.row_size})) {
      part.row_begin = static_cast<uint32_t>(part.data.size());
      part.row_size = static_cast<uint16_t>(row.size());
      part.data.append(row);
    }
    return part.data;
  }

  [[gnu::always_inline]] void end_cell(uint32_t output, uint32_t target, size_t value_begin,
                                       std::string_view qualifier, int64_t timestamp, CellKind kind) {
    Part& part = parts_[output];
    const size_t value_size = part.data.size() - value_begin;
    const size_t size = part.row_size + declared().targets[target].size() + qualifier.size() + value_size;
    if (size > max_cell_bytes) [[unlikely]]
      check_size(size, part.row_size == 0);
    if (!qualifier.empty()) part.data.append(qualifier);
    new (part.cells.extend(sizeof(rowmill_cell)))
        rowmill_cell{.timestamp = timestamp,
                     .row_begin = part.row_begin,
                     .value_begin = static_cast<uint32_t>(value_begin),
                     .value_size = static_cast<uint32_t>(value_size),
                     .target = target,
                     .qualifier_size = static_cast<uint32_t>(qualifier.size()),
                     .row_size = part.row_size,
                     .kind = static_cast<uint8_t>(kind)};
    if (part.data.size() + part.cells.size() >= batch_bytes) [[unlikely]]
      hand_over(output);
  }

  [[gnu::noinline]] void hand_over(uint32_t output) {
    Part& part = parts_[output];
    using Buffers = std::pair<Buffer, Buffer>;
    auto owner = std::make_unique<Buffers>(part.data.take(), part.cells.take());
    const rowmill_cells cells{.output = output,
                              .data = owner->first.data(),
                              .data_size = owner->first.size(),
                              .cells = reinterpret_cast<const rowmill_cell*>(owner->second.data()),
                              .count = owner->second.size() / sizeof(rowmill_cell),
                              .owner = owner.release(),
                              .release = detail::release<Buffers>};
    part.row_begin = 0;
    part.row_size = 0;
    detail::heed(host()->cells(host()->self, &cells));
  }

  [[noreturn, gnu::noinline]] static void refuse_cell(std::string_view row, int64_t timestamp) {
    if (timestamp < 0) throw Error(ErrorCode::invalid, "a timestamp cannot be negative");
    throw Error(ErrorCode::invalid, "a row key has 1 to " + std::to_string(max_row_bytes) +
                                        " bytes; this one has " + std::to_string(row.size()));
  }

  [[gnu::noinline]] static void check_size(size_t size, bool is_line) {
    const size_t limit = is_line ? size_t{1} << 30 : max_cell_bytes;
    if (size <= limit) return;
    throw Error(ErrorCode::invalid, (is_line ? "a line of " : "a cell of ") + std::to_string(size) +
                                        " bytes is over the limit of " + std::to_string(limit));
  }

  [[noreturn, gnu::noinline]] void refuse_range(uint32_t target, const std::string& number, Type type) const {
    throw Error(ErrorCode::failed, number + " is too large for column " + quote(declared().targets[target]) +
                                       " of type " + std::string(type_name(type)));
  }

  std::vector<Part> parts_;
};

// The bytes in which a number or a bool is stored, as HBase's Bytes.toBytes gives them.
template <class T>
std::string stored(T value) {
  Buffer bytes;
  append_stored(bytes, value);
  return std::string(bytes.view());
}

}  // namespace rowmill
