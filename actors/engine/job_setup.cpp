#include "actors/engine/job_setup.hpp"

#include <algorithm>

#include "actors/engine/plugin_host.hpp"

namespace rowmill::engine {
namespace {

std::vector<rowmill_bytes> to_abi_list(const std::vector<std::string>& strings) {
  std::vector<rowmill_bytes> list(strings.size());
  std::ranges::transform(strings, list.begin(), [](const std::string& text) { return to_abi(text); });
  return list;
}

std::vector<rowmill_pair> options_with_root(const JobSetup& setup) {
  std::vector<rowmill_pair> options = to_abi_pairs(setup.file_options);
  if (!setup.root.empty()) options.insert(options.begin(), {to_abi("root"), to_abi(setup.root)});
  return options;
}

}  // namespace

AbiSetup::AbiSetup(const JobSetup& setup)
    : parameters_(to_abi_pairs(setup.parameters)),
      file_options_(options_with_root(setup)),
      side_files_(to_abi_pairs(setup.side_files)),
      header_(to_abi_list(setup.header)),
      inputs_(describe(setup.inputs)),
      outputs_(describe(setup.outputs)),
      setup_{parameters_.data(), parameters_.size(),     file_options_.data(), file_options_.size(),
             header_.data(),     header_.size(),         side_files_.data(),   side_files_.size(),
             inputs_.data(),     inputs_.size(),         outputs_.data(),      outputs_.size(),
             setup.reducers,     setup.combine ? 1U : 0U} {}

std::vector<rowmill_place> AbiSetup::describe(const std::vector<Place>& places) {
  std::vector<rowmill_place> described;
  for (const Place& place : places) {
    auto& [type_names, types, families, splits] = parts_.emplace_back();
    for (const Family& family : place.schema.families) {
      families.push_back(
          {to_abi(family.name), family.versions, family.min_versions, family.ttl_seconds.value_or(0)});
      for (const auto& [qualifier, type] : family.types)
        type_names[family.name + ":" + qualifier] = type_name(type);
    }
    types = to_abi_pairs(type_names);
    splits = to_abi_list(place.splits);
    described.push_back({to_abi(place.format), to_abi(place.name), families.data(), families.size(),
                         types.data(), types.size(), splits.data(), splits.size()});
  }
  return described;
}

}  // namespace rowmill::engine
