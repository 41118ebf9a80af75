#include "storage/filter/pattern.hpp"

#include <fmt/core.h>
#include <re2/re2.h>
#include <rowmill/error.hpp>
#include <rowmill/text.hpp>

#include <cctype>

namespace rowmill::storage::filtering {
namespace {

constexpr size_t escape_size = 4;

bool is_ascii(char byte) { return static_cast<uint8_t>(byte) < 0x80; }

// The byte of the \xHH that `text` starts with.
std::optional<char> leading_escape(std::string_view text) {
  if (!text.starts_with("\\x")) return std::nullopt;
  const std::string bytes = unescape(text.substr(0, escape_size));
  return bytes.size() == 1 ? std::optional(bytes[0]) : std::nullopt;
}

bool take(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

// RE2 reads \xHH as a code point, and not at all between \Q and \E. Here it is a byte wherever it stands,
// so that the escaped bytes of a character are that character. An ASCII one never becomes an operator.
std::string with_byte_escapes(std::string_view source) {
  std::string regex;
  bool quoted = false;
  while (!source.empty()) {
    const std::optional<char> byte = leading_escape(source);
    const bool pair = source.starts_with(quoted ? "\\E" : "\\");
    const std::string_view piece = source.substr(0, byte ? escape_size : pair ? 2 : 1);
    if (byte && !is_ascii(*byte)) {
      regex += *byte;
    } else if (byte && quoted) {
      regex.append("\\E").append(piece).append("\\Q");
    } else {
      regex += piece;
    }
    if (piece == "\\Q" || piece == "\\E") quoted = piece == "\\Q";
    source.remove_prefix(piece.size());
  }
  return regex;
}

// Takes from the front of `regex` the bytes that stand for themselves.
std::string take_literal(std::string_view& regex) {
  constexpr std::string_view operators = "\\.+*?()|[]{}^$";
  std::string literal;
  while (!regex.empty()) {
    size_t size = 1;
    if (const std::optional<char> byte = leading_escape(regex)) {
      literal += *byte;
      size = escape_size;
    } else if (regex.size() > 1 && regex[0] == '\\' && is_ascii(regex[1]) && std::isalnum(regex[1]) == 0) {
      literal += regex[1];
      size = 2;
    } else if (operators.find(regex[0]) == std::string_view::npos) {
      literal += regex[0];
    } else {
      break;
    }
    regex.remove_prefix(size);
  }
  return literal;
}

bool take_wildcard(std::string_view& regex) { return take(regex, ".*?") || take(regex, ".*"); }

std::shared_ptr<const RE2> compile(const std::string& regex, RE2::Options::Encoding encoding) {
  RE2::Options options;
  options.set_encoding(encoding);
  options.set_dot_nl(true);
  options.set_never_capture(true);
  options.set_log_errors(false);
  return std::make_shared<const RE2>(regex, options);
}

std::shared_ptr<const RE2> checked(std::shared_ptr<const RE2> program) {
  if (program->ok()) return program;
  const std::string reason = program->error().substr(0, program->error().find(": "));
  const std::string part = program->error_arg().empty() ? "" : " in " + program->error_arg().substr(0, 40);
  throw Error(ErrorCode::invalid,
              fmt::format("bad regex: {}{}; the syntax is RE2's, which has no backreferences or lookaround",
                          reason, is_utf8(part) ? part : escape(part)));
}

}  // namespace

Pattern Pattern::regex(std::string_view source) {
  const std::string regex = with_byte_escapes(source);
  std::string_view rest = regex;
  Pattern pattern;
  pattern.at_start_ = take(rest, "^");
  if (take_wildcard(rest)) pattern.at_start_ = false;
  pattern.literal_ = take_literal(rest);
  const bool open_ended = take_wildcard(rest);
  pattern.at_end_ = take(rest, "$") && !open_ended;
  if (rest.empty()) {
    if (!pattern.at_start_ && !pattern.at_end_ && !pattern.literal_.empty()) {
      pattern.search_.emplace(pattern.literal_);
    }
    return pattern;
  }

  // What follows the literal may make its last character optional, or offer an alternative to it all.
  std::string& start = pattern.literal_;
  while (!start.empty() && (static_cast<uint8_t>(start.back()) & 0xC0) == 0x80) start.pop_back();
  if (!start.empty()) start.pop_back();
  if (rest.find('|') != std::string_view::npos) pattern.at_start_ = false;
  pattern.at_end_ = false;

  if (!is_utf8(regex)) {
    pattern.over_bytes_ = checked(compile(regex, RE2::Options::EncodingLatin1));
    return pattern;
  }
  pattern.over_characters_ = checked(compile(regex, RE2::Options::EncodingUTF8));
  // A regex that names a code point past FF, as in \x{4E00}, has no reading as bytes.
  if (auto bytes = compile(regex, RE2::Options::EncodingLatin1); bytes->ok()) pattern.over_bytes_ = bytes;
  return pattern;
}

Pattern Pattern::ignoring_case(std::string_view text) {
  const bool characters = is_utf8(text);
  bool has_case = false;
  std::string regex;
  for (const char byte : text) {
    const bool letter = is_ascii(byte) && std::isalpha(byte) != 0;
    has_case |= letter || (characters && !is_ascii(byte));
    if (letter) {
      regex += fmt::format("(?i:{})", byte);
    } else {
      regex += is_ascii(byte) ? fmt::format("\\x{:02X}", int{byte}) : std::string(1, byte);
    }
  }
  if (!has_case) return Pattern::regex(regex);
  Pattern pattern;
  if (characters) {
    pattern.over_characters_ = checked(compile("(?i)" + regex, RE2::Options::EncodingUTF8));
  } else {
    pattern.over_bytes_ = checked(compile(regex, RE2::Options::EncodingLatin1));
  }
  return pattern;
}

bool Pattern::found_in(std::string_view subject) const {
  if (over_characters_ || over_bytes_) {
    const bool characters = !over_bytes_ || (over_characters_ && is_utf8(subject));
    const RE2& program = characters ? *over_characters_ : *over_bytes_;
    return program.Match({subject.data(), subject.size()}, 0, subject.size(), RE2::UNANCHORED, nullptr, 0);
  }
  if (search_) return search_->found_in(subject);
  if (at_start_) return at_end_ ? subject == literal_ : subject.starts_with(literal_);
  return subject.ends_with(literal_);
}

KeyRange Pattern::bounds() const {
  if (!at_start_) return {};
  return at_end_ ? KeyRange::only(literal_) : KeyRange::prefixed(literal_);
}

size_t Pattern::instructions() const {
  return static_cast<size_t>(over_characters_ ? over_characters_->ProgramSize() : 0) +
         static_cast<size_t>(over_bytes_ ? over_bytes_->ProgramSize() : 0);
}

}  // namespace rowmill::storage::filtering
