// The arguments and results of calls, read and written by their C++ types.
#pragma once

#include <thrift/protocol/TProtocol.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace rowmill::thrift {

using Protocol = apache::thrift::protocol::TProtocol;
using WireType = apache::thrift::protocol::TType;

// This one is for structures, generated or not.
template <class T>
struct Codec {
  static constexpr WireType type = WireType::T_STRUCT;
  static void read(Protocol& in, T& value) { value.read(&in); }
  static void write(Protocol& out, const T& value) { value.write(&out); }
};

template <class T, WireType Type, auto Read, auto Write>
struct ScalarCodec {
  static constexpr WireType type = Type;
  static void read(Protocol& in, T& value) { (in.*Read)(value); }
  static void write(Protocol& out, const T& value) { (out.*Write)(value); }
};

template <>
struct Codec<bool>
    : ScalarCodec<bool, WireType::T_BOOL, static_cast<uint32_t (Protocol::*)(bool&)>(&Protocol::readBool),
                  &Protocol::writeBool> {};
template <>
struct Codec<int8_t> : ScalarCodec<int8_t, WireType::T_BYTE, &Protocol::readByte, &Protocol::writeByte> {};
template <>
struct Codec<int32_t> : ScalarCodec<int32_t, WireType::T_I32, &Protocol::readI32, &Protocol::writeI32> {};
template <>
struct Codec<int64_t> : ScalarCodec<int64_t, WireType::T_I64, &Protocol::readI64, &Protocol::writeI64> {};
template <>
struct Codec<std::string>
    : ScalarCodec<std::string, WireType::T_STRING, &Protocol::readBinary, &Protocol::writeBinary> {};

template <class T>
struct Codec<std::optional<T>> {
  static constexpr WireType type = Codec<T>::type;
  static void read(Protocol& in, std::optional<T>& value) { Codec<T>::read(in, value.emplace()); }
};

inline void expect_type(WireType sent, WireType expected) {
  if (sent == expected) return;
  using apache::thrift::protocol::TProtocolException;
  throw TProtocolException(TProtocolException::INVALID_DATA, "an argument has the wrong type");
}

// Calls `write_entry` with each index.
template <class Write>
void write_list(Protocol& out, WireType entry_type, size_t size, const Write& write_entry) {
  out.writeListBegin(entry_type, static_cast<uint32_t>(size));
  for (size_t index = 0; index < size; ++index) write_entry(index);
  out.writeListEnd();
}

template <class T>
struct Codec<std::vector<T>> {
  static constexpr WireType type = WireType::T_LIST;

  static void read(Protocol& in, std::vector<T>& list) {
    WireType entry_type{};
    uint32_t size = 0;
    in.readListBegin(entry_type, size);
    if (size != 0) expect_type(entry_type, Codec<T>::type);
    list.reserve(size);
    for (; size != 0; --size) Codec<T>::read(in, list.emplace_back());
    in.readListEnd();
  }

  static void write(Protocol& out, const std::vector<T>& list) {
    write_list(out, Codec<T>::type, list.size(), [&](size_t index) { Codec<T>::write(out, list[index]); });
  }
};

template <class T>
struct Codec<std::map<std::string, T>> {
  static constexpr WireType type = WireType::T_MAP;

  static void read(Protocol& in, std::map<std::string, T>& map) {
    WireType key_type{};
    WireType value_type{};
    uint32_t size = 0;
    in.readMapBegin(key_type, value_type, size);
    for (std::string key; size != 0; --size) {
      expect_type(key_type, WireType::T_STRING);
      expect_type(value_type, Codec<T>::type);
      in.readBinary(key);
      Codec<T>::read(in, map[key]);
    }
    in.readMapEnd();
  }

  static void write(Protocol& out, const std::map<std::string, T>& map) {
    out.writeMapBegin(WireType::T_STRING, Codec<T>::type, static_cast<uint32_t>(map.size()));
    for (const auto& [key, value] : map) {
      out.writeBinary(key);
      Codec<T>::write(out, value);
    }
    out.writeMapEnd();
  }
};

// Writes the fields of a structure. Rows are written so, straight from their pages.
class StructWriter {
 public:
  explicit StructWriter(Protocol& out) : out_(out) { out_.writeStructBegin(""); }

  template <class T>
  StructWriter& field(int16_t number, const T& value) {
    return field(number, Codec<T>::type, [&] { Codec<T>::write(out_, value); });
  }

  template <class Write>
  StructWriter& field(int16_t number, WireType type, const Write& write_value) {
    out_.writeFieldBegin("", type, number);
    write_value();
    out_.writeFieldEnd();
    return *this;
  }

  void end() {
    out_.writeFieldStop();
    out_.writeStructEnd();
  }

 private:
  Protocol& out_;
};

}  // namespace rowmill::thrift
