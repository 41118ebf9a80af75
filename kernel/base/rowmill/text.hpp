// Bytes as text: what is printed reads back as the same bytes.
#pragma once

#include <rowmill/buffer.hpp>

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

namespace rowmill {

// The length of the UTF-8 character that `bytes` starts with, or 0 if there is no valid one.
inline size_t utf8_character_size(std::string_view bytes) {
  if (bytes.empty()) return 0;
  const auto lead = static_cast<uint8_t>(bytes[0]);
  if (lead < 0x80) return 1;
  const size_t size = lead < 0xC2 || lead > 0xF4 ? 0 : static_cast<size_t>(std::countl_one(lead));
  if (size == 0 || size > bytes.size()) return 0;
  // These bounds on the second byte exclude overlong forms, surrogates and numbers past U+10FFFF.
  const auto second = static_cast<uint8_t>(bytes[1]);
  if (second < (lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80)) return 0;
  if (second > (lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF)) return 0;
  for (size_t index = 2; index < size; ++index) {
    if ((static_cast<uint8_t>(bytes[index]) & 0xC0) != 0x80) return 0;
  }
  return size;
}

inline bool is_utf8(std::string_view bytes) {
  for (size_t offset = 0; offset < bytes.size();) {
    if ((sort_prefix(bytes, offset) & 0x8080'8080'8080'8080) == 0) {
      offset += 8;
    } else if (const size_t size = utf8_character_size(bytes.substr(offset))) {
      offset += size;
    } else {
      return false;
    }
  }
  return true;
}

enum class Escaping {
  utf8,   // control bytes, the backslash and invalid UTF-8 become \xHH
  ascii,  // so does every other byte that is not ASCII, as in HBase
};

inline void append_escaped(Buffer& out, std::string_view bytes, Escaping escaping = Escaping::utf8) {
  size_t plain_from = 0;
  for (size_t offset = 0; offset < bytes.size();) {
    const auto byte = static_cast<uint8_t>(bytes[offset]);
    if (byte >= 0x20 && byte < 0x7F && byte != '\\') {
      ++offset;
    } else if (const size_t size = utf8_character_size(bytes.substr(offset));
               size > 1 && escaping == Escaping::utf8) {
      offset += size;
    } else {
      constexpr std::string_view digits = "0123456789ABCDEF";
      const char code[] = {'\\', 'x', digits[byte >> 4], digits[byte & 15]};
      out.append(bytes.substr(plain_from, offset - plain_from));
      out.append_value(code);
      plain_from = ++offset;
    }
  }
  out.append(bytes.substr(plain_from));
}

inline std::string escape(std::string_view bytes, Escaping escaping = Escaping::utf8) {
  Buffer out;
  append_escaped(out, bytes, escaping);
  return std::string(out.view());
}

// Decodes each \xHH, in either case. Any other backslash is itself.
inline std::string unescape(std::string_view text) {
  std::string bytes;
  for (size_t offset = 0; offset < text.size(); ++offset) {
    const char* code = text.data() + offset;
    uint8_t byte = 0;
    if (text.substr(offset).starts_with("\\x") && text.size() - offset >= 4 &&
        std::from_chars(code + 2, code + 4, byte, 16).ptr == code + 4) {
      bytes += static_cast<char>(byte);
      offset += 3;
    } else {
      bytes += *code;
    }
  }
  return bytes;
}

// Users' bytes for a message: escaped, in quotes, and cut short if long.
inline std::string quote(std::string_view bytes) {
  constexpr size_t most = 200;
  std::string quoted = "'";
  quoted.append(escape(bytes.substr(0, most))).append(bytes.size() > most ? "...'" : "'");
  return quoted;
}

}  // namespace rowmill
