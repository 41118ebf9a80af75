// Hadoop's SequenceFile: field 0 is the key and field 1 the value. A record's position is the offset of the
// record or its block in the high bits, and its place in the block in the low.
#include <rowmill/format.hpp>
#include <rowmill/text.hpp>

#include <algorithm>

#include "plugins/formats/bytes/record_builder.hpp"
#include "plugins/formats/seqfile/pair_reader.hpp"
#include "plugins/formats/seqfile/writables.hpp"

namespace rowmill::formats {
namespace {

constexpr unsigned place_bits = 20;
constexpr uint32_t last_place = (1U << place_bits) - 1;

struct ByteRange {
  uint64_t begin = 0;
  uint64_t end = 0;
};

std::string in_words(uint64_t offset) { return "byte " + std::to_string(offset); }

class SeqFileFormat {
 public:
  static std::vector<std::string> header(const InputFile&) { return {}; }

  static std::vector<Split> plan(const InputFile& input, uint64_t split_bytes, const Summary& summary) {
    const SeqFileFormat file(input, bytes_of(ByteRange()));
    note_text_options(input, "a SequenceFile", summary);
    std::vector<Split> splits;
    // A file with no records has a split too, for its schema.
    for (ByteRange range{.end = file.header_.size}; splits.empty() || range.end < file.file_.size();) {
      range = {range.end,
               range.end + std::min(std::max<uint64_t>(split_bytes, 1), file.file_.size() - range.end)};
      splits.push_back({std::string(bytes_of(range)), range.end - range.begin});
    }
    return splits;
  }

  static std::string locate(const InputFile& input, uint64_t position) {
    std::string place = in_words(position >> place_bits);
    if (!HadoopHeader(File(input.path), HadoopHeader::Kind::sequence_file).has_blocks) return place;
    return "record " + std::to_string((position & last_place) + 1) + " of the block at " + place;
  }

  SeqFileFormat(const InputFile& input, std::string_view split)
      : file_(input.path),
        header_(file_, HadoopHeader::Kind::sequence_file),
        key_{Writable::of_class(header_.key_class)},
        value_{Writable::of_class(header_.value_class)},
        records_(input, holds_rows() ? "" : quote(header_.key_class) + " and " + quote(header_.value_class)),
        pairs_(file_, header_, range_in(split).begin, range_in(split).end) {
    if (holds_rows() && records_.wants(schema_field))
      records_.add(0, {std::nullopt, std::nullopt, header_.metadata["rowmill.schema"]});
  }

  std::optional<Records> next(const Summary&) {
    with_context([&] { return in_words(pairs_.offset()); }, [&] { fill_batch(); });
    return records_.take();
  }

 private:
  struct Decoder {
    const Writable& writable;
    Buffer scratch;

    std::optional<std::string_view> read(std::string_view serialized) {
      HadoopBytes bytes(serialized);
      scratch.clear();
      std::optional<std::string_view> field;
      if (writable.read != nullptr) field = writable.read(bytes, scratch);
      if (!bytes.rest().empty()) refuse_damage("a key or value is longer than its class allows");
      return field;
    }
  };

  static ByteRange range_in(std::string_view split) {
    if (split.size() != sizeof(ByteRange))
      throw Error(ErrorCode::invalid, "the split is not a SequenceFile's");
    return load<ByteRange>(split.data());
  }

  bool holds_rows() const { return header_.value_class == result_class; }

  void fill_batch() {
    while (!records_.is_full()) {
      const std::optional<SerializedPair> pair = pairs_.next();
      if (!pair) return;
      records_.add(pairs_.offset() << place_bits | std::min(pairs_.place_in_block(), last_place),
                   {key_.read(pair->key), value_.read(pair->value)});
    }
  }

  File file_;
  HadoopHeader header_;
  Decoder key_;
  Decoder value_;
  RecordBuilder records_;
  PairReader pairs_;
};

}  // namespace
}  // namespace rowmill::formats

using SeqFile = rowmill::formats::SeqFileFormat;

ROWMILL_FORMAT("seqfile", SeqFile)
