// Column types. They govern parsing and printing; the stored bytes are those of HBase's Bytes.toBytes.
#pragma once

#include <rowmill/buffer.hpp>
#include <rowmill/error.hpp>
#include <rowmill/text.hpp>

#include <strings.h>

#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace rowmill {

// The numbers are stored, and are part of the wire protocol.
enum class Type : uint8_t { string, boolean, int16, int32, int64, float32, float64 };

inline constexpr std::array<std::string_view, 7> type_names = {"string", "bool",  "short", "int",
                                                               "long",   "float", "double"};

inline std::string_view type_name(Type type) { return type_names.at(static_cast<size_t>(type)); }

inline Type parse_type(std::string_view name) {
  for (size_t index = 0; index < type_names.size(); ++index) {
    if (type_names[index] == name) return static_cast<Type>(index);
  }
  throw Error(ErrorCode::invalid,
              "unknown type " + quote(name) + "; use string, bool, short, int, long, float or double");
}

template <class T>
constexpr Type type_of() {
  if constexpr (std::is_same_v<T, bool>)
    return Type::boolean;
  else if constexpr (std::is_same_v<T, int16_t>)
    return Type::int16;
  else if constexpr (std::is_same_v<T, int32_t>)
    return Type::int32;
  else if constexpr (std::is_same_v<T, int64_t>)
    return Type::int64;
  else if constexpr (std::is_same_v<T, float>)
    return Type::float32;
  else if constexpr (std::is_same_v<T, double>)
    return Type::float64;
  else {
    static_assert(std::is_same_v<T, std::string_view>,
                  "a column holds std::string_view, bool, int16_t, int32_t, int64_t, float or double");
    return Type::string;
  }
}

// Calls `visit` with a zero of the C++ type that stands for `type`, which must not be string.
template <class Visitor>
decltype(auto) visit_number_type(Type type, Visitor&& visit) {
  switch (type) {
    case Type::boolean:
      return visit(bool{});
    case Type::int16:
      return visit(int16_t{});
    case Type::int32:
      return visit(int32_t{});
    case Type::int64:
      return visit(int64_t{});
    case Type::float32:
      return visit(float{});
    default:
      return visit(double{});
  }
}

namespace detail {

template <size_t Size>
[[gnu::always_inline]] inline void reverse_bytes(char* target, const char* source) {
  if constexpr (Size == 2) store(target, 0, __builtin_bswap16(load<uint16_t>(source)));
  if constexpr (Size == 4) store(target, 0, __builtin_bswap32(load<uint32_t>(source)));
  if constexpr (Size == 8) store(target, 0, __builtin_bswap64(load<uint64_t>(source)));
}

}  // namespace detail

template <class T>
[[gnu::always_inline]] inline void append_stored(Buffer& out, T value) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    out.append(value);
  } else if constexpr (std::is_same_v<T, bool>) {
    out.append_value(static_cast<uint8_t>(value ? 0xFF : 0));
  } else {
    detail::reverse_bytes<sizeof(T)>(out.extend(sizeof(T)), bytes_of(value).data());
  }
}

// Reads sizeof(T) stored bytes.
template <class T>
[[gnu::always_inline]] inline T from_stored(const char* bytes) {
  if constexpr (std::is_same_v<T, bool>) {
    return *bytes != 0;
  } else {
    char native[sizeof(T)];
    detail::reverse_bytes<sizeof(T)>(native, bytes);
    return load<T>(native);
  }
}

// Nothing unless the whole of `text` is a T within its range. A bool is true, false, 1 or 0.
template <class T>
std::optional<T> parse_number(std::string_view text) {
  if constexpr (std::is_same_v<T, bool>) {
    const auto is = [&](std::string_view word) {
      return text.size() == word.size() && strncasecmp(text.data(), word.data(), word.size()) == 0;
    };
    if (is("true") || is("1")) return true;
    if (is("false") || is("0")) return false;
    return std::nullopt;
  } else {
    if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
    T value{};
    const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (failure != std::errc{} || end != text.data() + text.size()) return std::nullopt;
    return value;
  }
}

// Appends the stored form of `text`, or returns false if it is not of that type.
inline bool append_parsed(Buffer& out, Type type, std::string_view text) {
  if (type == Type::string) {
    out.append(text);
    return true;
  }
  return visit_number_type(type, [&]<class T>(T) {
    const std::optional<T> value = parse_number<T>(text);
    if (value) append_stored(out, *value);
    return value.has_value();
  });
}

// Floats take the fewest digits that read back exactly, with an exponent only when very large or small.
template <class T>
void append_number(Buffer& out, T value) {
  if constexpr (std::is_same_v<T, bool>) {
    out.append(value ? "true" : "false");
  } else {
    char text[40];
    char* end = nullptr;
    if constexpr (std::is_floating_point_v<T>) {
      const bool plain = value == 0 || (std::abs(value) >= T(1e-4) && std::abs(value) < T(1e16));
      const auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
      end = std::to_chars(text, text + sizeof text, value, format).ptr;
    } else {
      end = std::to_chars(text, text + sizeof text, value).ptr;
    }
    out.append({text, end});
  }
}

// Appends a stored value as text. One that does not have its type's width is shown as a string.
inline void append_printed(Buffer& out, Type type, std::string_view stored) {
  const bool printed = type != Type::string && visit_number_type(type, [&]<class T>(T) {
                         if (stored.size() == sizeof(T)) append_number(out, from_stored<T>(stored.data()));
                         return stored.size() == sizeof(T);
                       });
  if (!printed) append_escaped(out, stored);
}

}  // namespace rowmill
