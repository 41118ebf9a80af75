#include "plugins/formats/rcfile/container.hpp"

#include <rowmill/types.hpp>

namespace rowmill::formats {
namespace {

constexpr size_t usual_header_bytes = 4096;
constexpr size_t max_header_bytes = size_t{1} << 20;
constexpr size_t sync_bytes = 16;
// In place of a group's length: a sync mark follows.
constexpr uint32_t sync_escape = UINT32_MAX;

Codec parse_codec(std::string_view java_class) {
  constexpr std::pair<std::string_view, Codec> codecs[] = {
      {".DefaultCodec", Codec::zlib},         {".DeflateCodec", Codec::zlib},   {".GzipCodec", Codec::gzip},
      {".SnappyCodec", Codec::hadoop_snappy}, {".Lz4Codec", Codec::hadoop_lz4}, {".BZip2Codec", Codec::bzip2},
      {".ZStandardCodec", Codec::zstd}};
  for (const auto& [name, codec] : codecs) {
    if (java_class.ends_with(name)) return codec;
  }
  throw Error(ErrorCode::invalid, "the RCFile's codec is " + quote(java_class) +
                                      "; only zlib, gzip, Snappy, LZ4, bzip2 and zstd can be read");
}

}  // namespace

void refuse_damage(std::string_view fault) {
  throw Error(ErrorCode::damaged, "the RCFile is cut off or damaged: " + std::string(fault));
}

void expect_end(Source& source) {
  char byte = 0;
  if (source.read(&byte, 1) != 0) refuse_damage("a part is longer than its stated size");
}

std::string_view HadoopBytes::take(size_t count) {
  if (count > rest_.size()) refuse_damage("a header or key ends too soon");
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return taken;
}

// The first byte gives the sign and how many big-endian bytes follow.
int32_t HadoopBytes::long_vint() {
  const auto first = static_cast<int8_t>(take(1)[0]);
  const bool negative = first < -120;
  uint64_t magnitude = 0;
  for (const char byte : take(static_cast<size_t>((negative ? -120 : -112) - first))) {
    magnitude = magnitude << 8 | static_cast<uint8_t>(byte);
  }
  if (magnitude > INT32_MAX) refuse_damage("a number is out of range");
  return negative ? ~static_cast<int32_t>(magnitude) : static_cast<int32_t>(magnitude);
}

uint32_t HadoopBytes::size() {
  const int32_t value = vint();
  if (value < 0) refuse_damage("a size is negative");
  return static_cast<uint32_t>(value);
}

RcContainer::RcContainer(const std::string& path) : file_(path) {
  try {
    parse_header(file_.read_up_to(0, usual_header_bytes));
  } catch (const Error&) {
    parse_header(file_.read_up_to(0, max_header_bytes));  // its metadata may be long
  }
}

void RcContainer::parse_header(std::string_view bytes) {
  HadoopBytes header(bytes);
  const std::string_view magic = header.take(4);
  const bool is_old = magic == "SEQ\x06";
  if (is_old && header.text().ends_with("RCFile$KeyBuffer")) {
    header.text();  // the class of the values
  } else if (magic != "RCF\x01") {
    throw Error(ErrorCode::invalid, "not an RCFile: it starts with " + quote(bytes.substr(0, 16)));
  }
  const bool is_compressed = header.take(1)[0] != 0;
  if (is_old && header.take(1)[0] != 0) refuse_damage("it claims block compression");
  if (is_compressed) codec_ = parse_codec(header.text());

  std::optional<uint32_t> columns;
  for (uint32_t pairs = load_big_endian(header.take(4).data()); pairs > 0; --pairs) {
    const std::string_view name = header.text();
    const std::string_view value = header.text();
    if (name == "hive.io.rcfile.column.number") columns = parse_number<uint32_t>(value);
  }
  if (!columns) refuse_damage("its header lacks the number of columns");
  columns_ = *columns;
  sync_ = header.take(sync_bytes);
  first_group_ = bytes.size() - header.rest().size();
}

GroupExtent RcContainer::group_at(uint64_t offset) const {
  const std::string bytes = file_.read_up_to(offset, 4 + sync_bytes + 12);
  HadoopBytes start(bytes);
  const auto next_number = [&] { return load_big_endian(start.take(4).data()); };
  uint32_t length = next_number();
  if (length == sync_escape) {
    if (start.take(sync_bytes) != sync_) refuse_damage("a sync mark is wrong");
    length = next_number();
  }
  // The length adds the plain size of the key to the stored size of the values.
  GroupExtent group{.plain_key_bytes = next_number()};
  const uint32_t stored_key_bytes = next_number();
  if (length > INT32_MAX || group.plain_key_bytes > length ||
      (!codec_ && stored_key_bytes != group.plain_key_bytes)) {
    refuse_damage("a row group's sizes disagree");
  }
  group.key_begin = offset + bytes.size() - start.rest().size();
  group.values_begin = group.key_begin + stored_key_bytes;
  group.end = group.values_begin + (length - group.plain_key_bytes);
  if (group.end > size()) refuse_damage("a row group runs past the end of the file");
  return group;
}

GroupKey RcContainer::read_key(const GroupExtent& group) const {
  GroupKey key;
  const std::unique_ptr<Source> source = read(group.key_begin, group.values_begin);
  if (!source->append_to(key.bytes, group.plain_key_bytes))
    refuse_damage("a key is shorter than its stated size");
  expect_end(*source);

  HadoopBytes bytes(key.bytes.view());
  key.rows = bytes.size();
  uint64_t begin = group.values_begin;
  for (uint32_t number = 0; number < columns_; ++number) {
    key.columns.push_back(
        {.begin = begin, .end = begin + bytes.size(), .plain_bytes = bytes.size(), .lengths = bytes.text()});
    begin = key.columns.back().end;
  }
  if (begin != group.end || !bytes.rest().empty()) refuse_damage("a key does not match its row group");
  return key;
}

std::unique_ptr<Source> RcContainer::read(uint64_t begin, uint64_t end) const {
  std::unique_ptr<Source> stored = file_range(file_, begin, end);
  return codec_ ? decompress(*codec_, std::move(stored)) : std::move(stored);
}

}  // namespace rowmill::formats
