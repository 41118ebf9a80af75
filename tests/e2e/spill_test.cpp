// Jobs with far less memory than data.
#include <fmt/format.h>

#include <random>

#include "tests/e2e/harness.hpp"

namespace rowmill::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class Spill : public ServedTest {
 protected:
  // Expects the same table from a run in memory and from cramped ones, which spill.
  static void expect_same_when_cramped(const std::string& command) {
    ASSERT_THAT(shell("rowmill " + command + " --replace --format jsonl").out,
                testing::Not(HasSubstr("SPILLED_BYTES")));
    const std::string expected = ok({"scan", "out"});
    ASSERT_NE(expected, "");
    for (const char* options : {" --memory 1M", " --memory 2M --workers 2"}) {
      EXPECT_THAT(shell("rowmill " + command + options + " --replace --format jsonl").out,
                  ContainsRegex("\"succeeded\".*\"SPILLED_RECORDS\": ?[1-9]"));
      EXPECT_TRUE(ok({"scan", "out"}) == expected) << command << options;
    }
    EXPECT_EQ(shell("ls rowmill-data/run/work").out, "");
  }
};

TEST_F(Spill, ACombinerThatMeetsItsOwnOutputCountsExactly) {
  std::mt19937 random(1);
  std::string words;
  for (int line = 0; line < 40'000; ++line)
    words += fmt::format("a w{} a-long-word-that-is-not-inline-{}\n", random() % 9000, random() % 9000);
  write("in.txt", words);
  expect_same_when_cramped("run wordcount --input text:in.txt --output table:out");
  EXPECT_EQ(ok({"get", "out", "a"}), "a\tcf:count\t40000\n");
  expect_same_when_cramped("run wordcount --input text:in.txt --output table:out --no-combiner");
  EXPECT_EQ(ok({"get", "out", "a"}), "a\tcf:count\t40000\n");
}

TEST_F(Spill, TheLaterLineStillWinsAndValuesKeepTheirOrder) {
  std::mt19937 random(2);
  std::string lines;
  for (int line = 0; line < 50'000; ++line)
    lines += fmt::format("{:020}\tname-{}\n", random() % 40'000, line % 3000);
  write("in.tsv", lines);
  expect_same_when_cramped("import out in.tsv --columns ROW,info:name");
  ok({"import", "people", "in.tsv", "--columns", "ROW,info:name"});
  expect_same_when_cramped("run invert --input table:people --output table:out");
}

TEST_F(Spill, OneRecordMayEmitAndOneKeyMayHaveMoreThanFits) {
  std::filesystem::create_directory(store_folder / "plugins");
  std::filesystem::copy(ROWMILL_BUILD_DIR "/test-plugins/model.so", store_folder / "plugins");
  write("in.txt", "200000\n");
  expect_same_when_cramped("run explode --input text:in.txt --output table:out");
  EXPECT_EQ(ok({"scan", "out"}), "one\tcf:total\t2\nx\tcf:total\t40000199998\n");
}

TEST_F(Spill, ABoundMustBeASize) {
  for (const char* size : {"128", "much", "0", "-1M"}) {
    EXPECT_THAT(fails(2, {"run", "wordcount", "--input", "text:a", "--output", "table:t",
                          fmt::format("--memory={}", size)}),
                HasSubstr("such as 256M"));
  }
}

}  // namespace
}  // namespace rowmill::test
