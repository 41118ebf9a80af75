// What map reads.
#pragma once

#include <rowmill/column.hpp>
#include <rowmill/setup.hpp>
#include <rowmill/types.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace rowmill {

// Whether a value stands for no value: empty, or Hive's \N.
[[gnu::always_inline]] inline bool is_null(std::string_view value) {
  return value.size() <= 2 && (value.empty() || value == "\\N");
}

// A row of a table or a record of a file. It, and the bytes that it returns, are valid during one map call.
class Row {
 public:
  Row(const rowmill_batch& batch, const detail::Declared& declared) : batch_(batch), declared_(declared) {}

  // A table row's key.
  [[gnu::always_inline]] std::string_view key() const {
    if (keys_ == nullptr) [[unlikely]]
      load_keys();
    return value_at(*keys_, index_);
  }

  // A record's position in its file: for lines, the offset of the first byte.
  uint64_t position() const { return __builtin_bswap64(sort_prefix(key())); }

  // Nothing if the column or field is absent.
  [[gnu::always_inline]] std::optional<std::string_view> get(Input<std::string_view> input) const {
    const ColumnView& column = batch_.columns[input.slot];
    if (!is_present(column, index_)) return std::nullopt;
    return value_at(column, index_);
  }

  // Nothing if it is absent, empty or Hive's \N.
  [[gnu::always_inline]] std::optional<std::string_view> text(Input<std::string_view> input) const {
    const std::optional<std::string_view> value = get(input);
    return value && !is_null(*value) ? value : std::nullopt;
  }

  // Nothing if it is absent, empty or Hive's \N. Throws if it is anything else that is not a T.
  template <class T>
  [[gnu::always_inline]] std::optional<T> get(Input<T> input) const {
    const std::optional<std::string_view> value = get(Input<std::string_view>{input.slot});
    if (!value) return std::nullopt;
    if (declared_.input_is_text[input.slot]) {
      if (const std::optional<T> number = parse_number<T>(*value)) return number;
    } else if (value->size() == sizeof(T)) [[likely]] {
      return from_stored<T>(value->data());
    }
    if (!is_null(*value)) refuse(input.slot, *value, type_of<T>(), sizeof(T));
    return std::nullopt;
  }

  void move_to(uint32_t index) { index_ = index; }
  const uint32_t& index() const { return index_; }

 private:
  [[gnu::noinline]] void load_keys() const {
    keys_ = batch_.keys(batch_.owner);
    if (keys_ == nullptr) throw Error(ErrorCode::damaged, "the row keys cannot be read");
  }

  [[noreturn, gnu::noinline]] void refuse(uint32_t slot, std::string_view value, Type type,
                                          size_t width) const {
    std::string message = declared_.inputs[slot] + " holds " + quote(value) + ", which is not of type ";
    message += type_name(type);
    if (!declared_.input_is_text[slot]) {
      message += ": its width is " + std::to_string(value.size()) + " bytes, not " + std::to_string(width);
    }
    throw Error(ErrorCode::invalid, message);
  }

  const rowmill_batch& batch_;
  const detail::Declared& declared_;
  mutable const ColumnView* keys_ = nullptr;
  uint32_t index_ = 0;
};

}  // namespace rowmill
