#include "plugins/formats/hadoop/header.hpp"

#include <rowmill/text.hpp>

#include "plugins/formats/hadoop/encoding.hpp"

namespace rowmill::formats {
namespace {

using Kind = HadoopHeader::Kind;

constexpr size_t usual_header_bytes = 4096;
constexpr size_t max_header_bytes = size_t{64} << 20;

Codec parse_codec(std::string_view java_class) {
  constexpr std::pair<std::string_view, Codec> codecs[] = {
      {".DefaultCodec", Codec::zlib},         {".DeflateCodec", Codec::zlib},   {".GzipCodec", Codec::gzip},
      {".SnappyCodec", Codec::hadoop_snappy}, {".Lz4Codec", Codec::hadoop_lz4}, {".BZip2Codec", Codec::bzip2},
      {".ZStandardCodec", Codec::zstd}};
  for (const auto& [name, codec] : codecs) {
    if (java_class.ends_with(name)) return codec;
  }
  throw Error(ErrorCode::invalid, "the file's codec is " + quote(java_class) +
                                      "; only zlib, gzip, Snappy, LZ4, bzip2 and zstd can be read");
}

void check_kind(std::optional<Kind> found, Kind expected, std::string_view start) {
  if (found == expected) return;
  std::string message = expected == Kind::rcfile ? "not an RCFile" : "not a SequenceFile of version 6";
  if (found == Kind::rcfile) {
    message += " but an RCFile; read it as rcfile:PATH";
  } else if (found == Kind::sequence_file) {
    message += " but a SequenceFile; read it as seqfile:PATH";
  } else if (const std::optional<Codec> codec = codec_of(start)) {
    const std::string program = codec == Codec::gzip ? "gzip" : codec == Codec::zstd ? "zstd" : "bzip2";
    message += " but " + program + " data; unpack it, or pipe it from `" + program + " -dc` and give " +
               (expected == Kind::rcfile ? "rcfile:-" : "seqfile:-") + " as the path";
  } else {
    message += ": it starts with " + quote(start.substr(0, 16));
  }
  throw Error(ErrorCode::invalid, message);
}

void parse(std::string_view start, Kind expected, HadoopHeader& header) {
  HadoopBytes bytes(start);
  const std::string_view magic = bytes.take(4);
  const bool names_classes = magic == "SEQ\x06";
  std::optional<Kind> found;
  if (names_classes) {
    header.key_class = bytes.text();
    header.value_class = bytes.text();
    found = Kind::sequence_file;
  }
  if (magic == "RCF\x01" || header.key_class.ends_with("RCFile$KeyBuffer")) found = Kind::rcfile;
  check_kind(found, expected, start);

  const bool is_compressed = bytes.take(1)[0] != 0;
  header.has_blocks = names_classes && bytes.take(1)[0] != 0;
  if (header.has_blocks && (!is_compressed || found == Kind::rcfile))
    refuse_damage("it claims block compression");
  if (is_compressed) header.codec = parse_codec(bytes.text());
  for (uint32_t pairs = bytes.fixed(); pairs > 0; --pairs) {
    const std::string name(bytes.text());
    header.metadata[name] = bytes.text();
  }
  header.sync = bytes.take(sync_bytes);
  header.size = start.size() - bytes.rest().size();
}

}  // namespace

// Only parsing tells how long the metadata is.
HadoopHeader::HadoopHeader(const File& file, Kind expected) {
  for (size_t count = usual_header_bytes;; count *= 4) {
    try {
      parse(file.read_up_to(0, count), expected, *this);
      return;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::damaged || count >= std::min(file.size(), max_header_bytes)) throw;
    }
  }
}

void note_text_options(const InputFile& input, std::string_view format, const Summary& summary) {
  for (const std::string option : {"header", "separator", "encoding"}) {
    if (input.option(option)) summary.note("--" + option + " does not apply to " + std::string(format));
  }
}

}  // namespace rowmill::formats
