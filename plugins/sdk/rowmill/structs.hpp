// Lets a job's Value be a struct with ROWMILL_FIELDS, a pair, a tuple, an optional, a vector, a set or a map,
// of numbers, strings and each other. It needs the headers of msgpack-cxx.
//
//   struct Visit {
//     std::string page;
//     std::vector<int64_t> times;
//     ROWMILL_FIELDS(page, times)
//   };
//
// A std::string_view in it reaches reduce without a copy, and is valid during that call.
#pragma once

#ifndef MSGPACK_NO_BOOST
#define MSGPACK_NO_BOOST
#endif
#include <msgpack.hpp>

#include <rowmill/values.hpp>

#include <tuple>

namespace rowmill::detail {

struct PackedStream {
  void write(const char* bytes, size_t size) { out.append({bytes, size}); }
  Buffer& out;
};

template <class T>
  requires std::is_class_v<T>
struct Packing<T> {
  static_assert(
      HasFields<T> || !std::is_aggregate_v<T> || requires { typename T::value_type; },
      "name the members of this Value with ROWMILL_FIELDS");

  static void append(Buffer& out, const T& value) {
    PackedStream stream{out};
    msgpack::pack(stream, value);
  }

  static T read(std::string_view bytes) {
    thread_local msgpack::zone zone;
    zone.clear();
    const auto in_place = [](msgpack::type::object_type, size_t, void*) { return true; };
    T value{};
    msgpack::unpack(zone, bytes.data(), bytes.size(), in_place).convert(value);
    return value;
  }
};

}  // namespace rowmill::detail

// A struct is the array of its fields.
template <rowmill::HasFields T>
struct msgpack::adaptor::pack<T> {
  template <class Stream>
  msgpack::packer<Stream>& operator()(msgpack::packer<Stream>& out, const T& value) const {
    out.pack_array(std::tuple_size_v<decltype(value.fields())>);
    std::apply([&](const auto&... members) { (out.pack(members), ...); }, value.fields());
    return out;
  }
};

template <rowmill::HasFields T>
struct msgpack::adaptor::convert<T> {
  const msgpack::object& operator()(const msgpack::object& in, T& value) const {
    const msgpack::object* next = in.via.array.ptr;
    std::apply([&](auto&... members) { ((next++)->convert(members), ...); }, value.fields());
    return in;  // NOLINT(bugprone-return-const-ref-from-parameter): the library asks for it
  }
};

// An enum is its number.
template <class T>
  requires std::is_enum_v<T>
struct msgpack::adaptor::pack<T> {
  template <class Stream>
  msgpack::packer<Stream>& operator()(msgpack::packer<Stream>& out, T value) const {
    return out.pack(static_cast<int64_t>(value));
  }
};

template <class T>
  requires std::is_enum_v<T>
struct msgpack::adaptor::convert<T> {
  const msgpack::object& operator()(const msgpack::object& in, T& value) const {
    value = static_cast<T>(in.as<int64_t>());
    return in;  // NOLINT(bugprone-return-const-ref-from-parameter): the library asks for it
  }
};
