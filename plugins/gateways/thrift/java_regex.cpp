#include "plugins/gateways/thrift/java_regex.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/case_conv.hpp>

#include <rowmill/text.hpp>

#include "plugins/gateways/thrift/refusal.hpp"

namespace rowmill::thrift {
namespace {

// Java's \p{NAME} for what RE2 calls [:name:].
constexpr std::string_view posix_classes[] = {"Alnum", "Alpha", "ASCII", "Blank", "Cntrl", "Digit", "Graph",
                                              "Lower", "Print", "Punct", "Space", "Upper", "XDigit"};

// The number in the `digits` hexadecimal digits after a two-byte `escape` at the start of `text`.
std::optional<uint32_t> code_after(std::string_view escape, size_t digits, std::string_view text) {
  if (!text.starts_with(escape) || text.size() < escape.size() + digits) return std::nullopt;
  const char* end = text.data() + escape.size() + digits;
  uint32_t code = 0;
  return std::from_chars(end - digits, end, code, 16).ptr == end ? std::optional(code) : std::nullopt;
}

class Translation {
 public:
  Translation(const JavaRegex& regex, bool over_bytes)
      : rest_(regex.pattern),
        over_bytes_(over_bytes),
        dot_matches_all_((regex.flags & JavaRegex::dot_all) != 0),
        carriage_return_((regex.flags & JavaRegex::unix_lines) != 0 ? "" : "\\r?") {}

  std::string of_regex() && {
    while (!rest_.empty()) step();
    return std::move(ours_);
  }

  std::string of_literal() && {
    while (!rest_.empty()) copy_quoted();
    return std::move(ours_);
  }

 private:
  bool take(std::string_view start) {
    if (!rest_.starts_with(start)) return false;
    rest_.remove_prefix(start.size());
    return true;
  }

  // Java's \s has the vertical tab, which RE2's lacks.
  bool take_named_class() {
    if (!rest_.starts_with('\\')) return false;
    const auto take_as = [&](std::string_view java, std::string_view negation, std::string_view name) {
      if (!take(java)) return false;
      const std::string named = fmt::format("[:{}{}:]", negation, boost::to_lower_copy(std::string(name)));
      ours_ += in_class_ ? named : '[' + named + ']';
      return true;
    };
    if (!rest_.starts_with("\\p{") && !rest_.starts_with("\\P{"))
      return take_as("\\s", "", "Space") || take_as("\\S", "^", "Space");
    return std::ranges::any_of(posix_classes, [&](std::string_view name) {
      return take_as(fmt::format("\\p{{{}}}", name), "", name) ||
             take_as(fmt::format("\\P{{{}}}", name), "^", name);
    });
  }

  // Java's $ and \Z also match before a last line break. Nothing here has a |, with which a regex could not
  // narrow the range of a scan.
  bool take_end() {
    if (dot_matches_all_ && take(".*$")) {
      ours_ += ".*$";  // as it is, it may run as a search for bytes
    } else if (take("$")) {
      ours_ += fmt::format(R"((?:{}(?:\n\z)?$))", carriage_return_);
    } else if (take("\\Z")) {
      ours_ += fmt::format(R"((?:{}\n?\z))", carriage_return_);
    } else {
      return false;
    }
    return true;
  }

  void note_inline_flags() {
    if (!rest_.starts_with("(?")) return;
    const std::string_view flags = rest_.substr(0, rest_.find_first_not_of("idmsuxU-", 2));
    if (flags.find('U') != std::string_view::npos)
      refuse_feature("(?U), or UNICODE_CHARACTER_CLASS, in a regex");
    if (flags.find('s') != std::string_view::npos) dot_matches_all_ = false;
  }

  void step() {
    if (!in_class_) note_inline_flags();
    if (take_named_class() || (!in_class_ && take_end())) return;
    if (take("\\Q")) {
      while (!rest_.empty() && !take("\\E")) copy_quoted();
    } else if (const auto byte = code_after("\\x", 2, rest_)) {
      add_code_point(*byte, 4);
    } else if (const auto unit = code_after("\\u", 4, rest_)) {
      if (*unit >= 0xD800 && *unit < 0xE000) refuse_feature("surrogates in a regex; write \\x{...}");
      add_code_point(*unit, 6);
    } else if (take("\\")) {
      if (rest_.starts_with('v') || rest_.starts_with('0')) refuse_feature("\\v or octal escapes in a regex");
      ours_ += '\\';
      if (!rest_.empty()) copy_character();
    } else if (in_class_ && (rest_.starts_with('[') || rest_.starts_with("&&"))) {
      refuse_feature("a union or intersection of character classes in a regex; write one class");
    } else if (take("[")) {
      in_class_ = true;
      ours_ += take("^") ? "[^" : "[";
      if (take("]")) ours_ += "\\]";
    } else {
      if (rest_.starts_with(']')) in_class_ = false;
      copy_character();
    }
  }

  void add_code_point(uint32_t code, size_t source_bytes) {
    ours_ += code < 0x80 ? fmt::format("\\x{:02X}", code) : fmt::format("\\x{{{:X}}}", code);
    rest_.remove_prefix(source_bytes);
  }

  void copy_quoted() {
    if (std::ispunct(static_cast<uint8_t>(rest_[0])) != 0) ours_ += '\\';
    copy_character();
  }

  void copy_character() {
    const size_t size = std::max<size_t>(utf8_character_size(rest_), 1);
    if (over_bytes_ && size > 1) {
      const auto lead = static_cast<uint8_t>(rest_[0]);
      if (lead > 0xC3) refuse_feature("a regex with characters that its charset lacks");
      return add_code_point((lead & 3U) << 6 | (static_cast<uint8_t>(rest_[1]) & 0x3FU), size);
    }
    ours_ += rest_.substr(0, size);
    rest_.remove_prefix(size);
  }

  std::string_view rest_;
  bool over_bytes_;
  bool dot_matches_all_;  // for certain
  std::string_view carriage_return_;
  bool in_class_ = false;
  std::string ours_;
};

}  // namespace

std::string regex_from_java(const JavaRegex& regex) {
  using enum JavaRegex::Flag;
  if ((regex.flags & ~(unix_lines | case_insensitive | multiline | literal | dot_all | unicode_case)) != 0)
    refuse_feature("the regex flags COMMENTS, CANON_EQ and UNICODE_CHARACTER_CLASS");
  const bool over_bytes = regex.charset == "ISO-8859-1";
  if (!over_bytes && regex.charset != "UTF-8")
    refuse_feature("regexes in the charset " + quote(regex.charset));

  std::string ours;
  if ((regex.flags & case_insensitive) != 0) ours += "(?i)";
  if ((regex.flags & multiline) != 0) ours += "(?m)";
  if ((regex.flags & dot_all) == 0) ours += "(?-s)";
  Translation translation(regex, over_bytes);
  ours +=
      (regex.flags & literal) != 0 ? std::move(translation).of_literal() : std::move(translation).of_regex();
  if (over_bytes) ours += match_bytes;
  return ours;
}

}  // namespace rowmill::thrift
