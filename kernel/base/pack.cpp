#include "kernel/base/pack.hpp"

#define MSGPACK_NO_BOOST
#include <msgpack.hpp>

namespace rowmill {
namespace {

constexpr size_t max_depth = 16;

struct BufferStream {
  void write(const char* data, size_t size) { out.append({data, size}); }
  Buffer& out;
};

template <class Write>
void write_to(Buffer& out, Write write) {
  BufferStream stream{out};
  msgpack::packer<BufferStream> packer(stream);
  write(packer);
}

uint32_t length(size_t size) {
  if (size > UINT32_MAX) throw Error(ErrorCode::invalid, "a MessagePack value holds less than 4 GiB");
  return static_cast<uint32_t>(size);
}

[[noreturn]] void fail_expecting(const char* kind) {
  throw Error(ErrorCode::invalid, std::string("expected ") + kind);
}

const msgpack::object& object_at(const void* object) { return *static_cast<const msgpack::object*>(object); }

const msgpack::object& expect(const void* object, msgpack::type::object_type type, const char* kind) {
  if (object_at(object).type != type) fail_expecting(kind);
  return object_at(object);
}

// Walks a value without allocating. The library sizes each array by the length that it claims, which is
// safe only once every claimed element has been seen.
struct ShapeCheck : msgpack::null_visitor {
  bool start_array(uint32_t /*size*/) { return ++depth <= max_depth; }
  bool start_map(uint32_t /*size*/) { return ++depth <= max_depth; }
  bool end_array() { return depth-- > 0; }
  bool end_map() { return depth-- > 0; }
  size_t depth = 0;
};

}  // namespace

void Packer::nil() {
  write_to(out_, [](auto& to) { to.pack_nil(); });
}
void Packer::boolean(bool value) {
  write_to(out_, [&](auto& to) { to.pack(value); });
}
void Packer::integer(int64_t value) {
  write_to(out_, [&](auto& to) { to.pack_int64(value); });
}
void Packer::unsigned_integer(uint64_t value) {
  write_to(out_, [&](auto& to) { to.pack_uint64(value); });
}
void Packer::array(size_t size) {
  write_to(out_, [&](auto& to) { to.pack_array(length(size)); });
}
void Packer::map(size_t size) {
  write_to(out_, [&](auto& to) { to.pack_map(length(size)); });
}

void Packer::text(std::string_view utf8) {
  write_to(out_, [&](auto& to) { to.pack_str(length(utf8.size())); });
  out_.append(utf8);
}

void Packer::bytes(std::string_view value) {
  write_to(out_, [&](auto& to) { to.pack_bin(length(value.size())); });
  out_.append(value);
}

bool PackedValue::is_nil() const { return object_at(object_).is_nil(); }

bool PackedValue::boolean() const {
  return expect(object_, msgpack::type::BOOLEAN, "true or false").via.boolean;
}

int64_t PackedValue::integer() const {
  if (object_at(object_).type == msgpack::type::NEGATIVE_INTEGER) return object_at(object_).via.i64;
  const uint64_t number = expect(object_, msgpack::type::POSITIVE_INTEGER, "an integer").via.u64;
  if (!std::in_range<int64_t>(number)) detail::fail_out_of_range();
  return static_cast<int64_t>(number);
}

uint64_t PackedValue::unsigned_integer() const {
  return expect(object_, msgpack::type::POSITIVE_INTEGER, "an integer of 0 or more").via.u64;
}

std::string_view PackedValue::bytes() const {
  const msgpack::object& object = object_at(object_);
  if (object.type == msgpack::type::STR) return {object.via.str.ptr, object.via.str.size};
  return {expect(object_, msgpack::type::BIN, "bytes").via.bin.ptr, object.via.bin.size};
}

size_t PackedValue::array_size() const {
  return expect(object_, msgpack::type::ARRAY, "an array").via.array.size;
}
size_t PackedValue::map_size() const { return expect(object_, msgpack::type::MAP, "a map").via.map.size; }

PackedValue PackedValue::element(size_t index) const {
  if (index >= array_size()) fail_expecting("a longer array");
  return PackedValue(&object_at(object_).via.array.ptr[index]);
}

PackedValue PackedValue::key(size_t index) const {
  if (index >= map_size()) fail_expecting("a larger map");
  return PackedValue(&object_at(object_).via.map.ptr[index].key);
}

PackedValue PackedValue::value(size_t index) const {
  if (index >= map_size()) fail_expecting("a larger map");
  return PackedValue(&object_at(object_).via.map.ptr[index].val);
}

std::optional<PackedValue> PackedValue::find(std::string_view name) const {
  for (size_t index = 0; index < map_size(); ++index) {
    if (key(index).bytes() == name) return value(index);
  }
  return std::nullopt;
}

PackedDocument::PackedDocument(std::string_view bytes) {
  ShapeCheck shape;
  size_t parsed = 0;
  if (!msgpack::parse(bytes.data(), bytes.size(), parsed, shape) || parsed != bytes.size()) {
    fail_expecting(shape.depth > max_depth ? "at most 16 levels of nesting" : "one whole MessagePack value");
  }
  const auto in_place = [](msgpack::type::object_type, size_t, void*) { return true; };
  const auto handle =
      std::make_shared<msgpack::object_handle>(msgpack::unpack(bytes.data(), bytes.size(), in_place));
  root_ = std::shared_ptr<const void>(handle, &handle->get());
}

std::string_view detail::take_field_name(std::string_view& names) {
  const std::string_view name = names.substr(0, names.find(','));
  names.remove_prefix(std::min(names.find_first_not_of(", ", name.size()), names.size()));
  return name;
}

void detail::read_field(PackedValue map, std::string_view& names, void* member,
                        void (*read)(PackedValue, void*)) {
  const std::string_view name = take_field_name(names);
  if (const std::optional<PackedValue> field = map.find(name))
    with_context(name, [&] { read(*field, member); });
}

void detail::fail_out_of_range() { throw Error(ErrorCode::invalid, "the number is out of range"); }

}  // namespace rowmill
