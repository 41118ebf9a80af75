// Typed keys. A key is a string, a number, a bool or an enum; or a pair, tuple or struct with ROWMILL_FIELDS
// of keys, which sorts by its members in turn. It travels as bytes that sort as it does.
#pragma once

#include <rowmill/buffer.hpp>
#include <rowmill/fields.hpp>
#include <rowmill/types.hpp>

#include <bit>
#include <cstdint>
#include <forward_list>
#include <limits>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace rowmill {

// A key, or a part of one, that sorts from the greatest down.
template <class T>
struct Descending {
  T value{};
};

namespace detail {

template <class T>
concept Text = std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view>;

// How a function takes a T that it will only copy.
template <class T>
using Lent = std::conditional_t<Text<T>, std::string_view, const T&>;

template <size_t Size>
using Unsigned =
    std::tuple_element_t<std::countr_zero(Size), std::tuple<uint8_t, uint16_t, uint32_t, uint64_t>>;

// Calls `visit` with each member of a compound key, and whether it is the last.
template <class T, class Visitor>
void for_each_part(T& key, const Visitor& visit) {
  using Plain = std::remove_const_t<T>;
  const auto each = [&](auto&... parts) {
    size_t left = sizeof...(parts);
    (visit(parts, --left == 0), ...);
  };
  if constexpr (HasFields<Plain>) {
    std::apply(each, key.fields());
  } else {
    static_assert(is_instance<Plain, std::tuple> || is_instance<Plain, std::pair>,
                  "a key is a string, a number, an enum, a pair, a tuple, or a struct with ROWMILL_FIELDS");
    std::apply(each, key);
  }
}

template <class T>
concept KeyNumber = std::is_arithmetic_v<T> || std::is_enum_v<T>;

template <class T>
inline constexpr Unsigned<sizeof(T)> sign_bit = Unsigned<sizeof(T)>{1} << (8 * sizeof(T) - 1);

template <class T>
constexpr bool is_signed_key() {
  if constexpr (std::is_enum_v<T>) {
    return std::is_signed_v<std::underlying_type_t<T>>;
  } else {
    return std::is_signed_v<T> && !std::is_same_v<T, char>;
  }
}

// Unless a string `ends` the key, it has 0xFF after each zero byte and two zero bytes after it all.
template <class T>
void append_key(Buffer& out, const T& key, bool ends) {
  if constexpr (Text<T>) {
    std::string_view rest = key;
    for (size_t zero = 0; !ends && (zero = rest.find('\0')) != std::string_view::npos;
         rest.remove_prefix(zero + 1)) {
      out.append(rest.substr(0, zero + 1));
      out.append_value(uint8_t{0xFF});
    }
    out.append(rest);
    if (!ends) out.append_value(uint16_t{0});
  } else if constexpr (KeyNumber<T>) {
    auto bits = std::bit_cast<Unsigned<sizeof(T)>>(key);
    if constexpr (std::is_floating_point_v<T>) {
      // The two zeros are one key, and so are all NaNs, which sort last.
      bits =
          std::bit_cast<decltype(bits)>(std::isnan(key) ? std::numeric_limits<T>::quiet_NaN() : key + T{0});
      bits = (bits & sign_bit<T>) != 0 ? ~bits : bits | sign_bit<T>;
    } else if constexpr (is_signed_key<T>()) {
      bits ^= sign_bit<T>;
    }
    out.append(bytes_of(__builtin_bswap64(bits)).substr(8 - sizeof(T)));
  } else if constexpr (is_instance<T, Descending>) {
    const size_t begin = out.size();
    append_key(out, key.value, false);
    for (size_t index = begin; index < out.size(); ++index)
      out.data()[index] = static_cast<char>(~out.data()[index]);
  } else {
    for_each_part(key, [&](const auto& part, bool is_last) { append_key(out, part, ends && is_last); });
  }
}

// Reads what append_key wrote. A string_view in the key is valid while this and the bytes are.
class KeyReader {
 public:
  explicit KeyReader(std::string_view bytes) : rest_(bytes) {}

  template <class T>
  void read(T& key, bool ends) {
    if constexpr (Text<T>) {
      key = ends ? rest_ : read_delimited();
    } else if constexpr (KeyNumber<T>) {
      auto bits = static_cast<Unsigned<sizeof(T)>>((inverted_ ? ~sort_prefix(rest_) : sort_prefix(rest_)) >>
                                                   (64 - 8 * sizeof(T)));
      if constexpr (std::is_floating_point_v<T>) {
        bits = (bits & sign_bit<T>) != 0 ? bits ^ sign_bit<T> : ~bits;
      } else if constexpr (is_signed_key<T>()) {
        bits ^= sign_bit<T>;
      }
      key = std::bit_cast<T>(bits);
      rest_.remove_prefix(sizeof(T));
    } else if constexpr (is_instance<T, Descending>) {
      inverted_ = !inverted_;
      read(key.value, false);
      inverted_ = !inverted_;
    } else {
      for_each_part(key, [&](auto& part, bool is_last) { read(part, ends && is_last); });
    }
  }

 private:
  std::string_view read_delimited() {
    const char zero = inverted_ ? '\xFF' : '\0';
    if (const size_t end = rest_.find(zero); !inverted_ && rest_[end + 1] == zero)
      return std::exchange(rest_, rest_.substr(end + 2)).substr(0, end);
    std::string& text = decoded_.emplace_front();
    for (; rest_[0] != zero || rest_[1] != zero; rest_.remove_prefix(rest_[0] == zero ? 2 : 1))
      text += static_cast<char>(rest_[0] ^ zero);
    rest_.remove_prefix(2);
    return text;
  }

  std::string_view rest_;
  bool inverted_ = false;
  std::forward_list<std::string> decoded_;
};

// For messages.
template <class T>
void show_key(Buffer& out, const T& key) {
  if constexpr (Text<T>) {
    out.append(quote(key));
  } else if constexpr (std::is_enum_v<T>) {
    append_number(out, +static_cast<std::underlying_type_t<T>>(key));
  } else if constexpr (std::is_arithmetic_v<T>) {
    append_number(out, key);
  } else if constexpr (is_instance<T, Descending>) {
    show_key(out, key.value);
  } else {
    out.append("(");
    for_each_part(key, [&](const auto& part, bool is_last) {
      show_key(out, part);
      out.append(is_last ? ")" : ", ");
    });
  }
}

}  // namespace detail
}  // namespace rowmill
