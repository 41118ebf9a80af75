// Cuts a file into splits at true record boundaries, so that a reader need not look outside its own.
#include <algorithm>

#include "plugins/formats/lines/line_format.hpp"

namespace rowmill::formats {
namespace {

// Walks forward through a plain file. Without quoting it reads only around the boundaries; with it, it must
// follow every quote, as the Tokenizer would.
class BoundaryFinder {
 public:
  BoundaryFinder(const File& file, Dialect dialect, uint64_t begin)
      : file_(file), dialect_(dialect), next_(begin) {}

  // The end of the first record that ends after `target`, which must not be before the last one returned.
  uint64_t boundary_after(uint64_t target) {
    while (dialect_.quoted && next_ < target) {
      const std::string_view piece = read(std::min<uint64_t>(target - next_, long_read));
      if (piece.find('"') != std::string_view::npos) find_line_end(piece, {'"', '"', '"', '"'});
      advance(piece);
    }
    next_ = target;
    for (size_t count = short_read; next_ < file_.size(); count = std::min(2 * count, long_read)) {
      const std::string_view piece = read(count);
      const size_t end = find_line_end(piece, {'\n', '\r', '\n', dialect_.quoted ? '"' : '\n'});
      advance(piece.substr(0, end + 1));
      if (end == piece.size()) continue;
      if (previous_ == '\r' && file_.read_up_to(next_, 1) == "\n") ++next_;
      break;
    }
    return next_;
  }

 private:
  static constexpr size_t short_read = 1024;
  static constexpr size_t long_read = size_t{128} << 10;

  std::string_view read(size_t count) {
    piece_.resize(std::min<uint64_t>(count, file_.size() - next_));
    file_.read(next_, piece_.data(), piece_.size());
    return piece_.view();
  }

  void advance(std::string_view passed) {
    next_ += passed.size();
    previous_ = passed.back();
  }

  // Follows the quotes among `bytes`, up to the first other one outside quotes or else the piece's end.
  size_t find_line_end(std::string_view piece, std::array<char, 4> bytes) {
    Marks::Cursor marks = marks_.find(piece, bytes);
    size_t mark = marks.next();
    for (; mark < piece.size(); mark = marks.next()) {
      if (piece[mark] != '"') {
        if (!in_quotes_) break;
      } else if (in_quotes_) {
        in_quotes_ = false;
        after_closing_quote_ = next_ + mark + 1;
      } else {
        // A quote opens at the start of a field, and a doubled one closes and opens again.
        const char before = mark == 0 ? previous_ : piece[mark - 1];
        in_quotes_ = before == dialect_.separator || before == '\n' || before == '\r' ||
                     next_ + mark == after_closing_quote_;
      }
    }
    return mark;
  }

  const File& file_;
  Dialect dialect_;
  uint64_t next_;
  char previous_ = '\n';
  bool in_quotes_ = false;
  uint64_t after_closing_quote_ = UINT64_MAX;
  Buffer piece_;
  Marks marks_;
};

}  // namespace

std::vector<Split> plan_lines(const InputFile& input, Dialect own, uint64_t split_bytes,
                              const Summary& summary) {
  const TextFile text(input);
  const Layout layout = find_layout(input, text, own);
  for (const std::string& note : layout.notes) summary.note(note);
  if (layout.is_empty) return {};

  const auto describe = [&](uint64_t begin, uint64_t end) {
    std::string description(
        bytes_of(LineSplit{begin, end, layout.max_width, layout.dialect, layout.needs_separator}));
    for (const uint32_t number : layout.numbers) description += bytes_of(number);
    return description;
  };
  const uint64_t size = text.file().size();
  if (!text.is_plain()) return {{describe(layout.begin, TextFile::whole), size}};

  std::vector<Split> splits;
  BoundaryFinder finder(text.file(), layout.dialect, layout.begin);
  split_bytes = std::max<uint64_t>(split_bytes, 1);
  for (uint64_t begin = layout.begin; begin < size;) {
    const uint64_t end = size - begin <= split_bytes ? size : finder.boundary_after(begin + split_bytes - 1);
    splits.push_back({describe(begin, end), end - begin});
    begin = end;
  }
  return splits;
}

}  // namespace rowmill::formats
