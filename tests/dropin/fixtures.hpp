#pragma once

#include <rowmill/abi.h>
#include <rowmill/bytes.hpp>
#include <rowmill/error.hpp>

#include <string>

#include "tests/e2e/harness.hpp"

namespace rowmill::test {

// A built file of plugins/.
inline std::string fixture(const std::string& name) { return read_file(ROWMILL_FIXTURES "/" + name); }

// With `to` written over the first `from`.
inline std::string patched(std::string bytes, std::string_view from, std::string_view to) {
  const size_t place = bytes.find(from);
  if (place == std::string::npos) throw Error(ErrorCode::failed, "the file lacks " + std::string(from));
  return bytes.replace(place, to.size(), to);
}

// How the label of a job starts.
inline std::string label(std::string_view job, uint32_t abi_version = ROWMILL_ABI_VERSION) {
  return std::string(bytes_of(abi_version)).append(bytes_of(uint32_t{ROWMILL_JOB_PLUGIN})).append(job);
}

// The plugin moody.so with a name of five letters and a mood of four.
inline std::string moody(std::string_view name = "moody", const std::string& mood = "calm") {
  return patched(patched(fixture("moody.so"), label("moody"), label(name)), "mood:calm", "mood:" + mood);
}

class DropInTest : public CommandTest {
 protected:
  DropInTest() { ok({"create", "t", "cf"}); }

  static inline const std::filesystem::path plugins = store_folder / "plugins";

  static std::string files_in(const std::filesystem::path& folder) {
    return shell("ls -A " + folder.string()).out;
  }

  // The lines of `rowmill plugins` that are not about bundled ones, without the folder.
  static std::string listed(const std::string& format = "tsv") {
    return shell("rowmill plugins --format " + format +
                 " | grep rowmill-data/plugins/ | sed \"s|$(pwd -P)/rowmill-data/plugins/||g\"")
        .out;
  }
};

}  // namespace rowmill::test
