#include "plugins/formats/seqfile/writables.hpp"

#include <rowmill/cells.hpp>

#include <protozero/pbf_reader.hpp>

#include <algorithm>

namespace rowmill::formats {
namespace {

std::string_view read_text(HadoopBytes& serialized, Buffer& /*scratch*/) { return serialized.text(); }

std::string_view read_bytes(HadoopBytes& serialized, Buffer& /*scratch*/) {
  return serialized.take(serialized.fixed());
}

template <class T>
std::string_view printed(T number, Buffer& scratch) {
  append_number(scratch, number);
  return scratch.view();
}

template <class T>
std::string_view read_number(HadoopBytes& serialized, Buffer& scratch) {
  return printed(from_stored<T>(serialized.take(sizeof(T)).data()), scratch);
}

std::string_view read_byte(HadoopBytes& serialized, Buffer& scratch) {
  return printed(load<int8_t>(serialized.take(1).data()), scratch);
}

std::string_view read_vlong(HadoopBytes& serialized, Buffer& scratch) {
  return printed(serialized.vlong(), scratch);
}

constexpr uint32_t bytes_field(uint32_t number) {
  return protozero::tag_and_type(number, protozero::pbf_wire_type::length_delimited);
}

constexpr uint32_t number_field(uint32_t number) {
  return protozero::tag_and_type(number, protozero::pbf_wire_type::varint);
}

std::string_view bytes_in(protozero::pbf_reader& message) {
  const protozero::data_view bytes = message.get_view();
  return {bytes.data(), bytes.size()};
}

CellKind kind_of(uint64_t code) {
  for (const CellKind kind : {CellKind::put, CellKind::delete_version, CellKind::delete_family_version,
                              CellKind::delete_column, CellKind::delete_family}) {
    if (code == static_cast<uint64_t>(kind)) return kind;
  }
  refuse_damage("a cell's type is neither a put nor a delete");
}

// The message Cell of HBase's Cell.proto. Its row, field 1, is the record's key again.
Cell read_cell(protozero::pbf_reader message) {
  Cell cell{.timestamp = 0};
  uint64_t code = 0;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case bytes_field(2):
        cell.family = bytes_in(message);
        break;
      case bytes_field(3):
        cell.qualifier = bytes_in(message);
        break;
      case number_field(4):
        cell.timestamp = message.get_int64();
        break;
      case number_field(5):
        code = message.get_uint64();
        break;
      case bytes_field(6):
        cell.value = bytes_in(message);
        break;
      default:
        message.skip();
    }
  }
  cell.kind = kind_of(code);
  return cell;
}

// The message Result of HBase's Client.proto, after its size.
std::string_view read_result(HadoopBytes& serialized, Buffer& cells) {
  const std::string_view bytes = serialized.take(serialized.rest().size());
  try {
    const char* next = bytes.data();
    const char* end = bytes.data() + bytes.size();
    const uint64_t size = protozero::decode_varint(&next, end);
    if (size != static_cast<uint64_t>(end - next))
      refuse_damage("a row's size is wrong (an export of HBase 0.94 or older cannot be read)");
    for (protozero::pbf_reader result(next, size); result.next();) {
      if (result.tag_and_type() == bytes_field(1)) {
        append_cell(cells, read_cell(result.get_message()));
      } else {
        result.skip();
      }
    }
  } catch (const protozero::exception&) {
    refuse_damage("a row is not a protobuf message");
  }
  return cells.view();
}

constexpr Writable writables[] = {
    {"org.apache.hadoop.io.Text", read_text},
    {"org.apache.hadoop.io.BytesWritable", read_bytes},
    {"org.apache.hadoop.io.NullWritable", nullptr},
    {"org.apache.hadoop.io.BooleanWritable", read_number<bool>},
    {"org.apache.hadoop.io.ByteWritable", read_byte},
    {"org.apache.hadoop.io.ShortWritable", read_number<int16_t>},
    {"org.apache.hadoop.io.IntWritable", read_number<int32_t>},
    {"org.apache.hadoop.io.LongWritable", read_number<int64_t>},
    {"org.apache.hadoop.io.VIntWritable", read_vlong},
    {"org.apache.hadoop.io.VLongWritable", read_vlong},
    {"org.apache.hadoop.io.FloatWritable", read_number<float>},
    {"org.apache.hadoop.io.DoubleWritable", read_number<double>},
    {"org.apache.hadoop.hbase.io.ImmutableBytesWritable", read_bytes},
    {result_class, read_result},
};

}  // namespace

const Writable& Writable::of_class(std::string_view java_class) {
  const auto* found = std::ranges::find(writables, java_class, &Writable::java_class);
  if (found != std::end(writables)) return *found;
  throw Error(ErrorCode::invalid,
              "the SequenceFile holds objects of the class " + quote(java_class) +
                  "; only Text, BytesWritable, NullWritable, Hadoop's numbers and HBase's rows can be read");
}

}  // namespace rowmill::formats
