#include "plugins/formats/lines/text_file.hpp"

#include <rowmill/text.hpp>

#include <iconv.h>
#include <strings.h>

#include <algorithm>

namespace rowmill::formats {
namespace {

using namespace std::string_view_literals;

constexpr size_t step_bytes = size_t{256} << 10;
constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

// Any encoding as UTF-8.
class Transcoder final : public Source {
 public:
  Transcoder(const std::string& encoding, std::unique_ptr<Source> source)
      : encoding_(encoding), input_(std::move(source)) {
    if (input_.has(utf8_mark.size()) && input_.bytes().starts_with(utf8_mark)) {
      throw Error(ErrorCode::invalid, "the file starts with UTF-8's byte-order mark; leave out --encoding");
    }
    converter_ = iconv_open("UTF-8", encoding.c_str());
    if (reinterpret_cast<intptr_t>(converter_) == -1) {
      throw Error(ErrorCode::invalid,
                  "unknown --encoding " + quote(encoding) + "; `iconv -l` lists the names");
    }
  }
  Transcoder(const Transcoder&) = delete;
  ~Transcoder() override { iconv_close(converter_); }

  size_t read(char* target, size_t count) override {
    while (served_ == text_.size()) {
      if (ended_) return 0;
      convert();
    }
    count = text_.view().copy(target, count, served_);
    served_ += count;
    return count;
  }

 private:
  void convert() {
    constexpr size_t longest_character = 16;
    const bool has_more = input_.has(longest_character);
    const std::string_view input = input_.bytes();
    ended_ = input.empty();
    text_.resize(step_bytes);
    char* in = ended_ ? nullptr : const_cast<char*>(input.data());  // null asks for what iconv holds back
    char* out = text_.data();
    size_t in_left = input.size();
    size_t out_left = text_.size();
    const bool stopped = iconv(converter_, &in, &in_left, &out, &out_left) == static_cast<size_t>(-1);
    const bool invalid = stopped && (errno == EILSEQ || (errno == EINVAL && !has_more));
    input_.use(input.size() - in_left);
    text_.resize(text_.size() - out_left);
    served_ = 0;
    lines_.add(text_.view());
    if (invalid) {
      throw Error(ErrorCode::invalid, lines_.place() + ": the text is not valid " + encoding_ +
                                          "; give the file's own encoding with --encoding");
    }
  }

  std::string encoding_;
  Lookahead input_;
  iconv_t converter_ = nullptr;
  Buffer text_;
  size_t served_ = 0;
  bool ended_ = false;
  LineCounter lines_;
};

// Reads `count` bytes, or as many as there are, and shows them to `visit` piece by piece.
template <class Visitor>
void pass_over(Source& source, uint64_t count, Visitor&& visit) {
  for (Buffer piece; count > 0; count -= piece.size()) {
    piece.clear();
    source.append_to(piece, std::min<uint64_t>(count, step_bytes));
    if (piece.empty()) return;
    visit(piece.view());
  }
}

// Whether every other byte, from `first` on, is zero, and none of the rest: ASCII saved as UTF-16.
bool alternates_with_zeros(std::string_view start, size_t first) {
  start = start.substr(0, 16);
  for (size_t offset = 0; offset < start.size(); ++offset) {
    if ((start[offset] == '\0') != (offset % 2 == first)) return false;
  }
  return start.size() >= 6;
}

}  // namespace

TextFile::TextFile(const std::string& path, std::string_view encoding)
    : file_(path), codec_(codec_of(file_.read_up_to(0, codec_mark_bytes))), encoding_(encoding) {
  if (strcasecmp(encoding_.c_str(), "utf-8") == 0 || strcasecmp(encoding_.c_str(), "utf8") == 0)
    encoding_.clear();
}

std::unique_ptr<Source> TextFile::read(uint64_t begin, uint64_t end) const {
  if (is_plain()) return file_range(file_, begin, end == whole ? std::max(begin, file_.size()) : end);
  std::unique_ptr<Source> source = file_range(file_, 0, file_.size());
  if (codec_) source = decompress(*codec_, std::move(source));
  if (!encoding_.empty()) source = std::make_unique<Transcoder>(encoding_, std::move(source));
  pass_over(*source, begin, [](std::string_view) {});
  return source;
}

std::string TextFile::locate(uint64_t offset) const { return LineFinder(*this).locate(offset); }

void LineCounter::add(std::string_view text) {
  Marks::Cursor ends = marks_.find(text, {'\n', '\r', '\n', '\r'});
  for (size_t end = ends.next(); end < text.size(); end = ends.next()) {
    if (text[end] == '\r' || (end == 0 ? last_ : text[end - 1]) != '\r') ++line_;
  }
  if (!text.empty()) last_ = text.back();
}

std::string LineFinder::locate(uint64_t offset) {
  pass_over(*source_, offset - offset_, [&](std::string_view piece) { lines_.add(piece); });
  offset_ = offset;
  return lines_.place();
}

size_t check_text_start(std::string_view start) {
  const auto refuse_encoding = [](std::string_view evidence, std::string_view encoding) {
    throw Error(ErrorCode::invalid, "line 1: the file " + std::string(evidence) + " " +
                                        std::string(encoding) + "; give --encoding " + std::string(encoding));
  };
  constexpr std::string_view marked = "starts with the byte-order mark of";
  if (start.starts_with("\xFF\xFE\0\0"sv) || start.starts_with("\0\0\xFE\xFF"sv))
    refuse_encoding(marked, "UTF-32");
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) refuse_encoding(marked, "UTF-16");
  if (alternates_with_zeros(start, 0)) refuse_encoding("looks like", "UTF-16BE");
  if (alternates_with_zeros(start, 1)) refuse_encoding("looks like", "UTF-16LE");

  struct Kind {
    std::string_view magic;
    std::string_view advice;
    size_t offset = 0;
  };
  constexpr Kind other_kinds[] = {
      {"ustar\0"sv, "a tar archive; unpack it, and name its files", 257},
      {"ustar  \0"sv, "a tar archive; unpack it, and name its files", 257},
      {"7z\xBC\xAF", "a 7z archive; unpack it"},
      {"Rar!\x1A", "a RAR archive; unpack it"},
      {"PK\x03\x04", "a zip archive or a spreadsheet; unpack it, or save it as CSV"},
      {"\xD0\xCF\x11\xE0", "an Office document; save it as CSV"},
      {"\xFD\x37zXZ", "xz data; unpack it, or use gzip, zstd or bzip2"},
      {"\x04\x22\x4D\x18", "LZ4 data; unpack it, or use gzip, zstd or bzip2"},
      {"RCF\x01", "an RCFile; unpack it if it is compressed, and read it as rcfile:PATH"},
      {"SEQ\x06",
       "a SequenceFile or an RCFile; unpack it if it is compressed, and read it as seqfile:PATH or "
       "rcfile:PATH"},
  };
  for (const auto& [magic, advice, offset] : other_kinds) {
    if (offset < start.size() && start.substr(offset).starts_with(magic))
      throw Error(ErrorCode::invalid, "the file is not text but " + std::string(advice));
  }
  if (codec_of(start)) throw Error(ErrorCode::invalid, "the file is compressed twice; unpack it once");
  return start.starts_with(utf8_mark) ? utf8_mark.size() : 0;
}

}  // namespace rowmill::formats
