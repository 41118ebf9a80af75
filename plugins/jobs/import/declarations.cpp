#include "declarations.hpp"

#include <algorithm>

namespace rowmill::importing {
namespace {

constexpr size_t none = std::string_view::npos;

[[noreturn]] void refuse(std::string_view line) {
  throw Error(ErrorCode::invalid,
              "the schema has " + quote(line) + ", which is neither F:Q=TYPE nor such as F/versions=3");
}

bool add_type(Declarations& known, const std::string& column, Type type) {
  const auto [entry, is_new] = known.types.try_emplace(column, type);
  if (entry->second == type) return is_new;
  throw Error(ErrorCode::invalid, "the column " + quote(column) + " is of type " +
                                      std::string(type_name(entry->second)) +
                                      ", and cannot also be of type " + std::string(type_name(type)));
}

bool add_line(Declarations& known, std::string_view line) {
  const size_t equals = line.rfind('=');
  const std::string name = unescape(line.substr(0, equals));
  const size_t mark = name.find_first_of(":/");
  if (equals == none || mark == none) refuse(line);
  const std::string_view value = line.substr(equals + 1);
  if (name[mark] == ':') return add_type(known, name, parse_type(value));

  const std::string_view setting = std::string_view(name).substr(mark + 1);
  const auto member = setting == "versions"       ? &FamilySettings::versions
                      : setting == "min-versions" ? &FamilySettings::min_versions
                      : setting == "ttl"          ? &FamilySettings::ttl_seconds
                                                  : nullptr;
  const std::optional<uint32_t> number = parse_number<uint32_t>(value);
  if (member == nullptr || !number) refuse(line);
  const auto [family, is_new] = known.families.try_emplace(name.substr(0, mark));
  uint32_t& kept = family->second.*member;
  return std::exchange(kept, std::max(kept, *number)) < *number || is_new;
}

}  // namespace

bool Declarations::add(std::string_view lines) {
  bool has_news = false;
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    if (add_line(*this, line)) has_news = true;
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
  }
  return has_news;
}

}  // namespace rowmill::importing
