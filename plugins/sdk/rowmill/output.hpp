// Where reduce puts its cells.
#pragma once

#include <rowmill/buffer.hpp>
#include <rowmill/emitter.hpp>
#include <rowmill/setup.hpp>
#include <rowmill/types.hpp>

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace rowmill {

// Rows may come in any order. Where one cell is put twice the later put wins, and so the greater reduce key.
// Without a timestamp a cell gets the time of the job's commit.
class Output : public Reporter {
 public:
  explicit Output(const detail::Declared& declared) : Reporter(declared) {}

  // An integer that does not fit the column fails the job. A number put in a string column is decimal text.
  template <class T, class Value>
  [[gnu::always_inline]] void put(std::string_view row, Target<T> column, const Value& value,
                                  int64_t timestamp = ROWMILL_NOW) {
    const size_t value_begin = start_cell(row, timestamp);
    if constexpr (std::same_as<T, std::string_view> && std::is_arithmetic_v<Value>) {
      append_number(data_, value);
    } else if constexpr (std::integral<T> && !std::same_as<T, bool>) {
      if (!std::in_range<T>(value)) [[unlikely]]
        refuse_range(column.index, std::to_string(value), type_of<T>());
      append_stored(data_, static_cast<T>(value));
    } else {
      append_stored<T>(data_, value);
    }
    end_cell(column.index, value_begin, "", timestamp);
  }

  // Stores `value` as it is.
  void put(std::string_view row, TargetFamily family, std::string_view qualifier, std::string_view value,
           int64_t timestamp = ROWMILL_NOW) {
    const size_t value_begin = start_cell(row, timestamp);
    data_.append(value);
    end_cell(family.index, value_begin, qualifier, timestamp);
  }

 private:
  template <class Job>
  friend class detail::JobAdapter;

  static constexpr size_t batch_bytes = size_t{1} << 20;
  static constexpr uint8_t put_kind = 4;

  void start(const rowmill_host* host) { report_to(host); }

  void finish() {
    if (!cells_.empty()) hand_over();
    report_counts();
  }

  // Returns where the value begins.
  [[gnu::always_inline]] size_t start_cell(std::string_view row, int64_t timestamp) {
    if (row.empty() || row.size() > max_row_bytes || timestamp < 0) [[unlikely]]
      refuse_cell(row, timestamp);
    if (!same_bytes(row, {data_.data() + row_begin_, row_size_})) {
      row_begin_ = static_cast<uint32_t>(data_.size());
      row_size_ = static_cast<uint16_t>(row.size());
      data_.append(row);
    }
    return data_.size();
  }

  [[gnu::always_inline]] void end_cell(uint32_t target, size_t value_begin, std::string_view qualifier,
                                       int64_t timestamp) {
    const size_t value_size = data_.size() - value_begin;
    const size_t size = row_size_ + declared().targets[target].size() + qualifier.size() + value_size;
    if (size > max_cell_bytes) [[unlikely]]
      refuse_size(size);
    if (!qualifier.empty()) data_.append(qualifier);
    new (cells_.extend(sizeof(rowmill_cell)))
        rowmill_cell{.timestamp = timestamp,
                     .row_begin = row_begin_,
                     .value_begin = static_cast<uint32_t>(value_begin),
                     .value_size = static_cast<uint32_t>(value_size),
                     .target = target,
                     .qualifier_size = static_cast<uint32_t>(qualifier.size()),
                     .row_size = row_size_,
                     .kind = put_kind};
    if (data_.size() + cells_.size() >= batch_bytes) [[unlikely]]
      hand_over();
  }

  [[gnu::noinline]] void hand_over() {
    using Buffers = std::pair<Buffer, Buffer>;
    auto owner = std::make_unique<Buffers>(data_.take(), cells_.take());
    const rowmill_cells cells{.data = owner->first.data(),
                              .data_size = owner->first.size(),
                              .cells = reinterpret_cast<const rowmill_cell*>(owner->second.data()),
                              .count = owner->second.size() / sizeof(rowmill_cell),
                              .owner = owner.release(),
                              .release = detail::release<Buffers>};
    host()->cells(host()->self, &cells);
    row_begin_ = 0;
    row_size_ = 0;
  }

  [[noreturn, gnu::noinline]] static void refuse_cell(std::string_view row, int64_t timestamp) {
    if (timestamp < 0) throw Error(ErrorCode::invalid, "a timestamp cannot be negative");
    throw Error(ErrorCode::invalid, "a row key has 1 to " + std::to_string(max_row_bytes) +
                                        " bytes; this one has " + std::to_string(row.size()));
  }

  [[noreturn, gnu::noinline]] static void refuse_size(size_t size) {
    throw Error(ErrorCode::invalid, "a cell of " + std::to_string(size) + " bytes is over the limit of " +
                                        std::to_string(max_cell_bytes));
  }

  [[noreturn, gnu::noinline]] void refuse_range(uint32_t target, const std::string& number, Type type) const {
    throw Error(ErrorCode::failed, number + " is too large for column " + quote(declared().targets[target]) +
                                       " of type " + std::string(type_name(type)));
  }

  Buffer data_;
  Buffer cells_;
  uint32_t row_begin_ = 0;  // the row of the last cell
  uint16_t row_size_ = 0;
};

}  // namespace rowmill
