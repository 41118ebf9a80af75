// libFuzzer's entry points: fuzzer [OPTION...] CORPUS, where the folder CORPUS is named after its target.
// To repeat a finding, name a file in that folder instead.
#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>

#include "tests/fuzz/targets/target.hpp"

namespace {
const rowmill::fuzz::Target* chosen = nullptr;
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  using rowmill::fuzz::targets;
  std::filesystem::path corpus = (*arguments)[*count - 1];
  if (is_regular_file(corpus)) corpus = corpus.parent_path();
  const auto* found = std::ranges::find(targets, corpus.filename().string(), &rowmill::fuzz::Target::name);
  rowmill::fuzz::expect(found != targets.end(), "the last argument must be a folder named after a target");
  chosen = *found;
  create_directories(corpus);
  for (int number = 0; const std::string& seed : chosen->seeds()) {
    std::ofstream(corpus / ("seed-" + std::to_string(++number)), std::ios::binary) << seed;
    chosen->read(seed);  // libFuzzer watches only the plugins that are loaded by now
  }
  return 0;
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  chosen->accepts({reinterpret_cast<const char*>(data), size});
  return 0;
}
