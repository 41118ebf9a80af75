#include "kernel/loader/labels.hpp"

#include <elf.h>

#include <rowmill/abi.h>
#include <rowmill/bytes.hpp>
#include <rowmill/error.hpp>

namespace rowmill::loader {
namespace {

std::string_view part(std::string_view library, uint64_t offset, uint64_t size) {
  if (offset > library.size() || size > library.size() - offset) {
    throw Error(ErrorCode::invalid, "the library is cut off or damaged");
  }
  return library.substr(offset, size);
}

std::string_view up_to_zero(std::string_view text) { return text.substr(0, text.find('\0')); }

// The section headers come last in the file, so a half-copied library fails here.
std::string_view find_section(std::string_view library, std::string_view name) {
  if (library.size() < sizeof(Elf64_Ehdr) || !library.starts_with(ELFMAG) ||
      library[EI_CLASS] != ELFCLASS64) {
    throw Error(ErrorCode::invalid, "it is not a 64-bit shared library");
  }
  const auto header = load<Elf64_Ehdr>(library.data());
  const auto section = [&](size_t index) {
    return load<Elf64_Shdr>(
        part(library, header.e_shoff + index * sizeof(Elf64_Shdr), sizeof(Elf64_Shdr)).data());
  };
  const auto content = [&](const Elf64_Shdr& of) { return part(library, of.sh_offset, of.sh_size); };
  const std::string_view names = content(section(header.e_shstrndx));
  for (size_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr candidate = section(index);
    if (candidate.sh_name < names.size() && up_to_zero(names.substr(candidate.sh_name)) == name) {
      return content(candidate);
    }
  }
  return {};
}

}  // namespace

std::string_view kind_name(PluginKind kind) { return kind == PluginKind::job ? "job" : "format"; }

std::vector<Label> read_labels(std::string_view library) {
  const std::string_view section = find_section(library, ".rowmill");
  std::vector<Label> labels;
  for (size_t index = 0; index < section.size() / sizeof(rowmill_label); ++index) {
    const auto label = load<rowmill_label>(section.data(), index);
    if (label.kind != ROWMILL_JOB_PLUGIN && label.kind != ROWMILL_FORMAT_PLUGIN) continue;
    labels.push_back({label.abi_version, static_cast<PluginKind>(label.kind),
                      std::string(up_to_zero({label.name, sizeof label.name})),
                      std::string(up_to_zero({label.symbol, sizeof label.symbol}))});
  }
  if (labels.empty()) throw Error(ErrorCode::invalid, "it has no ROWMILL_JOB or ROWMILL_FORMAT");
  return labels;
}

}  // namespace rowmill::loader
