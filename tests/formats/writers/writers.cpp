#include "tests/formats/writers/writers.hpp"

#define ZLIB_CONST
#include <bzlib.h>
#include <lz4.h>
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>

#include <protozero/pbf_writer.hpp>

#include <span>

namespace rowmill::test {
namespace {

constexpr std::string_view sync_mark = "0123456789abcdef";

std::string sync_point() { return big_endian(UINT32_MAX).append(sync_mark); }

std::string deflated(std::string_view plain, int window_bits) {
  std::string packed(compressBound(plain.size()) + 32, '\0');
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(plain.data()),
                  .avail_in = static_cast<uInt>(plain.size()),
                  .next_out = reinterpret_cast<Bytef*>(packed.data()),
                  .avail_out = static_cast<uInt>(packed.size())};
  deflateInit2(&stream, 1, Z_DEFLATED, window_bits, 8, Z_DEFAULT_STRATEGY);
  deflate(&stream, Z_FINISH);
  deflateEnd(&stream);
  return packed.substr(0, stream.total_out);
}

std::string zlib(std::string_view plain) { return deflated(plain, MAX_WBITS); }

std::string hadoop_block(std::string_view plain, const std::string& chunk) {
  return big_endian(plain.size()) + (plain.empty() ? "" : big_endian(chunk.size()) + chunk);
}

std::string snappy(std::string_view plain) {
  size_t size = snappy_max_compressed_length(plain.size());
  std::string packed(size, '\0');
  snappy_compress(plain.data(), plain.size(), packed.data(), &size);
  return hadoop_block(plain, packed.substr(0, size));
}

std::string lz4(std::string_view plain) {
  std::string packed(2 * plain.size() + 32, '\0');
  packed.resize(LZ4_compress_default(plain.data(), packed.data(), static_cast<int>(plain.size()),
                                     static_cast<int>(packed.size())));
  return hadoop_block(plain, packed);
}

std::string stored(const HadoopCodec& codec, const std::string& plain) {
  return codec.name.empty() ? plain : codec.compress(plain);
}

std::string codec_class(const HadoopCodec& codec) {
  return codec.name.empty() ? "" : text("org.apache.hadoop.io.compress." + codec.name);
}

std::string block_of(std::span<const Pairs::value_type> pairs, const HadoopCodec& codec) {
  std::string parts[4];
  for (const auto& [key, value] : pairs) {
    parts[0] += vlong(std::ssize(key));
    parts[1] += key;
    parts[2] += vlong(std::ssize(value));
    parts[3] += value;
  }
  std::string block = vlong(std::ssize(pairs));
  for (const std::string& part : parts) block += text(codec.compress(part));
  return block;
}

}  // namespace

std::string gzip(std::string_view plain) { return deflated(plain, MAX_WBITS + 16); }

std::string zstd(std::string_view plain) {
  std::string packed(ZSTD_compressBound(plain.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), plain.data(), plain.size(), 1));
  return packed;
}

std::string bzip2(std::string_view plain) {
  std::string packed(2 * plain.size() + 600, '\0');
  auto size = static_cast<unsigned>(packed.size());
  BZ2_bzBuffToBuffCompress(packed.data(), &size, std::string(plain).data(),
                           static_cast<unsigned>(plain.size()), 1, 0, 0);
  return packed.substr(0, size);
}

std::vector<HadoopCodec> hadoop_codecs() {
  return {{"DefaultCodec", zlib}, {"GzipCodec", gzip},   {"SnappyCodec", snappy},
          {"Lz4Codec", lz4},      {"BZip2Codec", bzip2}, {"ZStandardCodec", zstd}};
}

std::string big_endian(size_t number) {
  return {static_cast<char>(number >> 24), static_cast<char>(number >> 16), static_cast<char>(number >> 8),
          static_cast<char>(number)};
}

std::string vlong(int64_t number) {
  if (number >= -112 && number <= 127) return {static_cast<char>(number)};
  std::string bytes;
  for (int64_t rest = number < 0 ? ~number : number; rest != 0; rest >>= 8)
    bytes.insert(0, 1, static_cast<char>(rest));
  return static_cast<char>((number < 0 ? -120 : -112) - std::ssize(bytes)) + bytes;
}

std::string text(std::string_view bytes) { return vlong(std::ssize(bytes)).append(bytes); }

std::string sequence_file(const Pairs& pairs, const SequenceLayout& layout) {
  std::string file = "SEQ\x06" + text(layout.key_class) + text(layout.value_class);
  file += {layout.codec.name.empty() ? '\0' : '\1', layout.has_blocks ? '\1' : '\0'};
  file.append(codec_class(layout.codec)).append(big_endian(0)).append(sync_mark);
  for (size_t first = 0; first < pairs.size(); first += layout.records_per_sync) {
    const auto run = std::span(pairs).subspan(first, std::min(layout.records_per_sync, pairs.size() - first));
    if (first > 0 || layout.has_blocks) file += sync_point();
    if (layout.has_blocks) {
      file += block_of(run, layout.codec);
      continue;
    }
    for (const auto& [key, plain] : run) {
      const std::string value = stored(layout.codec, plain);
      file.append(big_endian(key.size() + value.size())).append(big_endian(key.size())).append(key + value);
    }
  }
  return file;
}

Pairs::value_type hbase_row(std::string_view row, const std::vector<Cell>& cells) {
  std::string result;
  protozero::pbf_writer writer(result);
  for (const Cell& cell : cells) {
    protozero::pbf_writer message(writer, 1);
    message.add_bytes(1, std::string(row));
    message.add_bytes(2, std::string(cell.family));
    message.add_bytes(3, std::string(cell.qualifier));
    message.add_int64(4, cell.timestamp);
    message.add_enum(5, static_cast<int32_t>(cell.kind));
    message.add_bytes(6, std::string(cell.value));
  }
  writer.add_bool(4, false);  // stale
  std::string size;
  protozero::add_varint_to_buffer(&size, result.size());
  return {big_endian(row.size()).append(row), size + result};
}

std::string hbase_export(const Pairs& rows, SequenceLayout layout) {
  layout.key_class = "org.apache.hadoop.hbase.io.ImmutableBytesWritable";
  layout.value_class = "org.apache.hadoop.hbase.client.Result";
  return sequence_file(rows, layout);
}

std::string rcfile(const std::vector<std::vector<std::string>>& columns, size_t groups,
                   const HadoopCodec& codec) {
  std::string key = vlong(std::ssize(columns.at(0)));
  std::string values;
  for (const std::vector<std::string>& column : columns) {
    std::string plain;
    std::string lengths;
    for (const std::string& value : column) {
      const bool repeats = &value != column.data() && value.size() == (&value - 1)->size();
      lengths += vlong(repeats ? ~1 : std::ssize(value));
      plain += value;
    }
    const std::string packed = stored(codec, plain);
    key.append(vlong(std::ssize(packed))).append(vlong(std::ssize(plain))).append(text(lengths));
    values += packed;
  }
  std::string file = "RCF\x01";
  file.append(1, codec.name.empty() ? '\0' : '\1').append(codec_class(codec)).append(big_endian(1));
  file.append(text("hive.io.rcfile.column.number"))
      .append(text(std::to_string(columns.size())))
      .append(sync_mark);
  const std::string group = big_endian(key.size() + values.size()) + big_endian(key.size()) +
                            big_endian(stored(codec, key).size()) + stored(codec, key) + values;
  for (size_t number = 0; number < groups; ++number)
    file.append(number == 0 ? "" : sync_point()).append(group);
  return file;
}

}  // namespace rowmill::test
