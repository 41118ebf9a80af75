#include "client/command/declarations.hpp"

#include <fmt/format.h>

namespace rowmill::command {

std::vector<std::string> declarations_of(const Schema& schema) {
  std::vector<std::string> lines;
  for (const Family& family : schema.families) {
    const std::string name = escape(family.name);
    lines.push_back(fmt::format("{}/versions={}", name, family.versions));
    if (family.min_versions != 0)
      lines.push_back(fmt::format("{}/min-versions={}", name, family.min_versions));
    if (family.ttl_seconds) lines.push_back(fmt::format("{}/ttl={}", name, *family.ttl_seconds));
    for (const auto& [qualifier, type] : family.types)
      lines.push_back(fmt::format("{}:{}={}", name, escape(qualifier), type_name(type)));
  }
  return lines;
}

}  // namespace rowmill::command
