#pragma once

#include "tests/e2e/harness.hpp"

namespace rowmill::test {

// A served store with the jobs of plugins/unruly.cpp, of which job 1 has written the table `out`.
class UnrulyJobTest : public ServedTest {
 protected:
  void SetUp() override {
    serve();
    std::filesystem::create_directory(store_folder / "plugins");
    for (const std::string name : {"unlinked.so", "unruly.so"})
      std::filesystem::copy(ROWMILL_BUILD_DIR "/test-plugins/" + name, store_folder / "plugins");
    ok(job("before\n", "unruly"));
  }

  Words job(std::string_view lines, const std::string& name = "unruly",
            const Words& options = {"--replace"}) const {
    write("in.txt", lines);
    Words words{"run", name, "--input", "text:in.txt", "--output", "table:out"};
    words.insert(words.end(), options.begin(), options.end());
    return words;
  }

  // Expects a failure that changes nothing, and returns its message.
  static std::string refusal(const Words& words) {
    const std::string tables = ok({"list"});
    const std::string files = segment_files();
    std::string message = fails(1, words);
    expect_output_as_before();
    EXPECT_EQ(ok({"list"}), tables);
    EXPECT_EQ(segment_files(), files);
    return message;
  }

  static void expect_output_as_before() { EXPECT_EQ(ok({"scan", "out"}), "before\tcf:count\t1\n"); }
  static std::string segment_files() { return shell("ls rowmill-data/store/segments").out; }
};

}  // namespace rowmill::test
