// What map reads.
#pragma once

#include <rowmill/cells.hpp>
#include <rowmill/column.hpp>
#include <rowmill/declared.hpp>
#include <rowmill/types.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace rowmill {

// Whether a value stands for no value: empty, or Hive's \N.
[[gnu::always_inline]] inline bool is_null(std::string_view value) {
  return value.size() <= 2 && (value.empty() || (value.size() == 2 && value[0] == '\\' && value[1] == 'N'));
}

namespace detail {

// What the rows of one batch share. The host decodes their keys when they are first asked for.
class RowSource {
 public:
  // `batch` is null for a job that has promised not to ask.
  RowSource(const rowmill_batch* batch, const rowmill_origin& origin, const Declared& declared)
      : batch_(batch), origin_(origin), declared_(declared) {}

  [[gnu::always_inline]] const ColumnView& keys() {
    if (keys_ == nullptr) [[unlikely]]
      load_keys();
    return *keys_;
  }
  const rowmill_origin& origin() const { return origin_; }

  [[noreturn, gnu::noinline]] void refuse(uint32_t slot, bool is_text, std::string_view value, Type type,
                                          size_t width) const {
    std::string message = declared_.inputs[slot] + " holds " + quote(value) + ", which is not of type ";
    message += type_name(type);
    if (!is_text)
      message += ": its width is " + std::to_string(value.size()) + " bytes, not " + std::to_string(width);
    throw Error(ErrorCode::invalid, message);
  }

 private:
  [[gnu::noinline]] void load_keys() {
    if (batch_ == nullptr)
      throw Error(ErrorCode::invalid, "map reads the row's key despite map_depends_only_on_columns");
    keys_ = batch_->keys(batch_->owner);
    if (keys_ == nullptr) throw Error(ErrorCode::damaged, "the row keys cannot be read");
  }

  const rowmill_batch* batch_;
  const ColumnView* keys_ = nullptr;
  const rowmill_origin& origin_;
  const Declared& declared_;
};

}  // namespace detail

// A row of a table or a record of a file. It, and the bytes that it returns, are valid during one map call.
class Row {
 public:
  Row(const ColumnView* columns, detail::RowSource& source, uint32_t index)
      : columns_(columns), source_(source), index_(index) {}

  // A table row's key.
  [[gnu::always_inline]] std::string_view key() const { return value_at(source_.keys(), index_); }

  // Which --input it comes from, counted from 0.
  uint32_t input() const { return source_.origin().input; }
  // The path of its file; empty in a table.
  std::string_view file() const { return view(source_.origin().file); }

  // A record's position in its file: for lines, the offset of the first byte.
  uint64_t position() const { return __builtin_bswap64(sort_prefix(key())); }

  // Nothing if the column or field is absent.
  [[gnu::always_inline]] std::optional<std::string_view> get(Input<std::string_view> input) const {
    if (!has(input.slot)) return std::nullopt;
    const std::string_view value = bytes(input.slot);
    return std::optional<std::string_view>(std::in_place, value.data(), value.size());
  }

  // Empty in a row of another input.
  Cells get(Input<Cells> input) const { return Cells(bytes(input.slot)); }

  // Nothing if it is absent, empty or Hive's \N.
  [[gnu::always_inline]] std::optional<std::string_view> text(Input<std::string_view> input) const {
    const std::string_view value = bytes(input.slot);
    if (!has(input.slot) || (is_null(value) && (value.empty() || !input.holds_numbers))) return std::nullopt;
    return std::optional<std::string_view>(std::in_place, value.data(), value.size());
  }

  // Nothing if it is absent, empty or Hive's \N. Throws if it is anything else that is not a T.
  template <class T>
  [[gnu::always_inline]] std::optional<T> get(Input<T> input) const {
    if (!has(input.slot)) return std::nullopt;
    const std::string_view value = bytes(input.slot);
    if (input.is_text) {
      if (const std::optional<T> number = parse_number<T>(value)) return number;
    } else if (value.size() == sizeof(T)) [[likely]] {
      return from_stored<T>(value.data());
    }
    if (!is_null(value)) source_.refuse(input.slot, input.is_text, value, type_of<T>(), sizeof(T));
    return std::nullopt;
  }

 private:
  // Nothing takes a Row's address, so that it can live in registers.
  [[gnu::always_inline]] bool has(uint32_t slot) const { return is_present(columns_[slot], index_); }
  [[gnu::always_inline]] std::string_view bytes(uint32_t slot) const {
    return value_at(columns_[slot], index_);
  }

  const ColumnView* columns_;
  detail::RowSource& source_;
  uint32_t index_;
};

}  // namespace rowmill
