// MessagePack for messages and stored records. Only pack.cpp includes the library, which is slow to compile.
//
// A struct with ROWMILL_FIELDS is a map from its members' names. A reader ignores unknown keys and leaves
// missing members at their defaults, so either side can gain a field. Strings are written as bin and read
// from bin or str; an empty optional is nil; an enum is its number.
#pragma once

#include <rowmill/buffer.hpp>
#include <rowmill/error.hpp>
#include <rowmill/fields.hpp>

#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rowmill {

class Packer {
 public:
  explicit Packer(Buffer& out) : out_(out) {}

  void nil();
  void boolean(bool value);
  void integer(int64_t value);
  void unsigned_integer(uint64_t value);
  void text(std::string_view utf8);
  void bytes(std::string_view value);
  // The next `size` values are its elements; for a map, the next `size` keys and values in turn.
  void array(size_t size);
  void map(size_t size);

 private:
  Buffer& out_;
};

// One value of a PackedDocument. Each accessor throws `invalid` if the value is of another kind.
class PackedValue {
 public:
  bool is_nil() const;
  bool boolean() const;
  int64_t integer() const;
  uint64_t unsigned_integer() const;
  // Points into the bytes that were parsed.
  std::string_view bytes() const;
  size_t array_size() const;
  PackedValue element(size_t index) const;
  size_t map_size() const;
  PackedValue key(size_t index) const;
  PackedValue value(size_t index) const;
  std::optional<PackedValue> find(std::string_view name) const;

 private:
  friend class PackedDocument;
  explicit PackedValue(const void* object) : object_(object) {}
  const void* object_;
};

// Exactly one MessagePack value, parsed in place: `bytes` must outlive it. Its memory is proportional to
// the size of `bytes`, whatever lengths they claim.
class PackedDocument {
 public:
  explicit PackedDocument(std::string_view bytes);
  PackedValue root() const { return PackedValue(root_.get()); }

 private:
  std::shared_ptr<const void> root_;
};

// A type with a layout of its own has these two members.
template <class T>
concept PacksItself = requires(T value, Packer out, PackedValue in) {
  value.pack(out);
  value.unpack(in);
};

namespace detail {

// Removes and returns the first name of "a, b, c".
std::string_view take_field_name(std::string_view& names);
// Calls `read` with the value that `map` has for the next of `names`, if any.
void read_field(PackedValue map, std::string_view& names, void* member, void (*read)(PackedValue, void*));
[[noreturn]] void fail_out_of_range();

}  // namespace detail

template <class T>
void pack(Packer& out, const T& value) {
  if constexpr (PacksItself<T>) {
    value.pack(out);
  } else if constexpr (HasFields<T>) {
    std::apply(
        [&](const auto&... members) {
          [[maybe_unused]] std::string_view names = T::field_names;
          out.map(sizeof...(members));
          ((out.text(detail::take_field_name(names)), pack(out, members)), ...);
        },
        value.fields());
  } else if constexpr (std::same_as<T, bool>) {
    out.boolean(value);
  } else if constexpr (std::is_enum_v<T> || std::unsigned_integral<T>) {
    out.unsigned_integer(static_cast<uint64_t>(value));
  } else if constexpr (std::signed_integral<T>) {
    out.integer(value);
  } else if constexpr (detail::is_instance<T, std::optional>) {
    value ? pack(out, *value) : out.nil();
  } else if constexpr (detail::is_instance<T, std::vector>) {
    out.array(value.size());
    for (const auto& element : value) pack(out, element);
  } else if constexpr (detail::is_instance<T, std::map>) {
    out.map(value.size());
    for (const auto& [key, element] : value) {
      pack(out, key);
      pack(out, element);
    }
  } else {
    out.bytes(value);
  }
}

// A string_view in `value` points into the parsed bytes. An enum may come out with any number.
template <class T>
void unpack(PackedValue in, T& value) {
  if constexpr (PacksItself<T>) {
    value.unpack(in);
  } else if constexpr (HasFields<T>) {
    in.map_size();
    std::apply(
        [&]<class... Members>(Members&... members) {
          [[maybe_unused]] std::string_view names = T::field_names;
          (detail::read_field(
               in, names, &members,
               [](PackedValue field, void* member) { unpack(field, *static_cast<Members*>(member)); }),
           ...);
        },
        value.fields());
  } else if constexpr (std::same_as<T, bool>) {
    value = in.boolean();
  } else if constexpr (std::is_enum_v<T>) {
    std::underlying_type_t<T> number{};
    unpack(in, number);
    value = static_cast<T>(number);
  } else if constexpr (std::integral<T>) {
    const auto number = [&] {
      if constexpr (std::is_signed_v<T>)
        return in.integer();
      else
        return in.unsigned_integer();
    }();
    if (!std::in_range<T>(number)) detail::fail_out_of_range();
    value = static_cast<T>(number);
  } else if constexpr (detail::is_instance<T, std::optional>) {
    in.is_nil() ? value.reset() : unpack(in, value.emplace());
  } else if constexpr (detail::is_instance<T, std::vector>) {
    value.clear();
    for (size_t index = 0; index < in.array_size(); ++index) unpack(in.element(index), value.emplace_back());
  } else if constexpr (detail::is_instance<T, std::map>) {
    value.clear();
    for (size_t index = 0; index < in.map_size(); ++index) {
      typename T::key_type key{};
      unpack(in.key(index), key);
      unpack(in.value(index), value[key]);
    }
  } else {
    value = in.bytes();
  }
}

template <class T>
Buffer to_packed(const T& value) {
  Buffer bytes;
  Packer out(bytes);
  pack(out, value);
  return bytes;
}

template <class T>
T from_packed(std::string_view bytes) {
  T value{};
  unpack(PackedDocument(bytes).root(), value);
  return value;
}

}  // namespace rowmill
