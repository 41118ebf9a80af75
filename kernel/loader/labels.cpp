#include "kernel/loader/labels.hpp"

#include <fmt/format.h>

#include <rowmill/gateway_abi.h>
#include <rowmill/bytes.hpp>
#include <rowmill/error.hpp>

#include "kernel/loader/library_file.hpp"

namespace rowmill::loader {

std::string_view kind_name(PluginKind kind) {
  return kind == PluginKind::job ? "job" : kind == PluginKind::format ? "format" : "gateway";
}

std::string Label::problem() const {
  // NOLINTNEXTLINE(bugprone-branch-clone): the two versions are counted apart
  const uint32_t ours = kind == PluginKind::gateway ? ROWMILL_GATEWAY_ABI_VERSION : ROWMILL_ABI_VERSION;
  if (abi_version == ours) return {};
  return fmt::format("it was built for plugin ABI version {} and this rowmill has version {}; build it again",
                     abi_version, ours);
}

std::vector<Label> read_labels(const std::filesystem::path& library) {
  const std::string section = LibraryFile(library).section(".rowmill");
  std::vector<Label> labels;
  for (size_t index = 0; index < section.size() / sizeof(rowmill_label); ++index) {
    const auto label = load<rowmill_label>(section.data(), index);
    if (label.kind < ROWMILL_JOB_PLUGIN || label.kind > ROWMILL_GATEWAY_PLUGIN) continue;
    labels.push_back({label.abi_version, static_cast<PluginKind>(label.kind),
                      text_at({label.name, sizeof label.name}),
                      text_at({label.symbol, sizeof label.symbol})});
  }
  if (labels.empty())
    throw Error(ErrorCode::invalid, "it is not a plugin: it has no ROWMILL_JOB or ROWMILL_FORMAT");
  return labels;
}

}  // namespace rowmill::loader
