// Finding a field in a file's header by the name that a user typed.
#pragma once

#include <rowmill/error.hpp>
#include <rowmill/text.hpp>

#include <clocale>
#include <cstdint>
#include <cwctype>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace rowmill {

// Without the spaces, tabs and no-break spaces around it.
inline std::string_view trim(std::string_view text) {
  constexpr std::string_view no_break = "\xC2\xA0";
  for (;;) {
    if (text.starts_with(' ') || text.starts_with('\t')) {
      text.remove_prefix(1);
    } else if (text.ends_with(' ') || text.ends_with('\t')) {
      text.remove_suffix(1);
    } else if (text.starts_with(no_break)) {
      text.remove_prefix(no_break.size());
    } else if (text.ends_with(no_break)) {
      text.remove_suffix(no_break.size());
    } else {
      return text;
    }
  }
}

// A name matches exactly or, failing that, whatever its letter case and the space around it.
class FieldNames {
 public:
  explicit FieldNames(std::vector<std::string> names) : names_(std::move(names)) {
    for (uint32_t number = 0; number < names_.size(); ++number) {
      by_folded_name_[fold(names_[number])].push_back(number);
    }
  }

  bool contains(std::string_view name) const { return by_folded_name_.contains(fold(name)); }

  // How many names match, exactly or not.
  size_t count(std::string_view name) const {
    return contains(name) ? by_folded_name_.at(fold(name)).size() : 0;
  }

  // Throws unless one field, and only one, has that name.
  uint32_t number_of(std::string_view name) const {
    const auto similar = by_folded_name_.find(fold(name));
    if (similar == by_folded_name_.end()) {
      throw Error(ErrorCode::invalid, "the header has no field " + quote(name) + "; it has " + listed());
    }
    std::vector<uint32_t> found = similar->second;
    std::erase_if(found, [&](uint32_t number) { return names_[number] != name; });
    if (found.empty()) found = similar->second;
    if (found.size() > 1) {
      throw Error(ErrorCode::invalid,
                  "the header has " + quote(name) + " more than once; give each field its own name");
    }
    return found.front();
  }

 private:
  static std::u32string fold(std::string_view name) {
    static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    if (unicode == nullptr) throw Error(ErrorCode::failed, "the system lacks the locale C.UTF-8");
    std::u32string folded;
    for (name = trim(name); !name.empty();) {
      const size_t size = std::max<size_t>(utf8_character_size(name), 1);
      wint_t character = static_cast<uint8_t>(name[0]) & (size == 1 ? 0xFFU : 0x7FU >> size);
      for (const char byte : name.substr(1, size - 1)) character = character << 6 | (byte & 0x3F);
      folded += static_cast<char32_t>(towlower_l(character, unicode));
      name.remove_prefix(size);
    }
    return folded;
  }

  std::string listed() const {
    constexpr size_t most = 20;
    std::string list;
    for (size_t number = 0; number < std::min(names_.size(), most); ++number) {
      list.append(number == 0 ? "" : ", ").append(quote(names_[number]));
    }
    return names_.empty() ? "no fields" : names_.size() > most ? list + ", ..." : list;
  }

  std::vector<std::string> names_;
  std::unordered_map<std::u32string, std::vector<uint32_t>> by_folded_name_;
};

}  // namespace rowmill
