#pragma once

#include <rowmill/abi.h>
#include <rowmill/tester/test_case.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <deque>
#include <memory>
#include <string>
#include <vector>

namespace rowmill::detail {

// A test case as a job's constructor is given it. The case must outlive it.
class TestSetup {
 public:
  explicit TestSetup(const TestCase& test)
      : test_(test), parameters_(pairs_of(test.parameters)), file_options_(pairs_of(test.file_options)) {
    for (const auto& [name, content] : test.side_files) side_paths_[name] = make_file(content);
    side_files_ = pairs_of(side_paths_);
    for (const TestPlace& input : test.inputs) {
      inputs_.push_back(describe(input));
      if (header_.empty()) header_ = list_of(input.header);
    }
    for (const TestPlace& output : test.outputs) outputs_.push_back(describe(output));
  }

  rowmill_job_setup with_reducers(uint32_t reducers) const {
    return {parameters_.data(),
            parameters_.size(),
            file_options_.data(),
            file_options_.size(),
            header_.data(),
            header_.size(),
            side_files_.data(),
            side_files_.size(),
            inputs_.data(),
            inputs_.size(),
            outputs_.data(),
            outputs_.size(),
            reducers,
            test_.combine ? 1U : 0U,
            0};
  }

 private:
  struct Schema {
    std::vector<rowmill_family> families;
    std::vector<rowmill_pair> types;
    std::vector<rowmill_bytes> splits;
  };
  struct CloseFile {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  static std::vector<rowmill_pair> pairs_of(const Strings& values) {
    std::vector<rowmill_pair> pairs;
    for (const auto& [name, value] : values) pairs.push_back({to_abi(name), to_abi(value)});
    return pairs;
  }

  static std::vector<rowmill_bytes> list_of(const std::vector<std::string>& texts) {
    std::vector<rowmill_bytes> list;
    list.reserve(texts.size());
    for (const std::string& text : texts) list.push_back(to_abi(text));
    return list;
  }

  // Returns a path that the job's child processes can open too.
  std::string make_file(std::string_view content) {
    std::FILE* file = files_.emplace_back(::fdopen(::memfd_create("side-file", MFD_CLOEXEC), "w")).get();
    if (file == nullptr || std::fwrite(content.data(), 1, content.size(), file) != content.size() ||
        std::fflush(file) != 0) {
      throw Error::from_errno("cannot make a side file");
    }
    return "/proc/" + std::to_string(::getpid()) + "/fd/" + std::to_string(::fileno(file));
  }

  rowmill_place describe(const TestPlace& place) {
    auto& [families, types, splits] = schemas_.emplace_back();
    if (const auto table = test_.tables.find(place.name); place.is_table() && table != test_.tables.end()) {
      const Place& schema = table->second.schema();
      for (const auto& [name, family] : schema.families)
        families.push_back({to_abi(name), family.versions, family.min_versions, family.ttl_seconds});
      for (const auto& [column, type] : schema.types)
        types.push_back({to_abi(column), to_abi(type_name(type))});
      splits = list_of(schema.splits);
    }
    return {to_abi(place.format), to_abi(place.name), families.data(), families.size(),
            types.data(),         types.size(),       splits.data(),   splits.size()};
  }

  const TestCase& test_;
  std::vector<std::unique_ptr<std::FILE, CloseFile>> files_;
  Strings side_paths_;
  std::deque<Schema> schemas_;
  std::vector<rowmill_pair> parameters_;
  std::vector<rowmill_pair> file_options_;
  std::vector<rowmill_pair> side_files_;
  std::vector<rowmill_bytes> header_;
  std::vector<rowmill_place> inputs_;
  std::vector<rowmill_place> outputs_;
};

}  // namespace rowmill::detail
