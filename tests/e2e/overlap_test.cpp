// Changes that meet: each of these goes wrong only if the daemon orders two things badly.
#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <sstream>

#include "tests/e2e/harness.hpp"

namespace rowmill::test {
namespace {

using testing::HasSubstr;
using Overlap = CommandTest;

std::string repeated(std::string_view text, int times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

TEST_F(Overlap, ARestoreKeepsItsFamiliesWhileCompactionsRun) {
  serve();
  ok({"create", "t", "f", "g", "--splits", "b,c,d"});
  for (const char* row : {"a", "b", "c", "d"}) ok({"put", "t", row, "g:q=1"});
  ok({"snapshot", "create", "t", "s"});
  constexpr int rounds = 60;
  write("restores", repeated("alter t --drop g\nsnapshot restore s\ncount t\n", rounds));
  const Outcome outcome = shell(R"(
    for n in 1 2 3 4; do while [ ! -e stop ]; do echo 'compact t'; sleep 0.001; done | rowmill shell 2>/dev/null & done
    rowmill shell <restores; touch stop; wait)");
  EXPECT_EQ(outcome.out, repeated("4\n", rounds));
}

TEST_F(Overlap, AConditionalWriteShowsAboveACellFromTheFuture) {
  ok({"create", "t", "f"});
  ok({"put", "t", "a", "f:q=0", "--timestamp", "9000000000000"});
  ok({"put", "t", "a", "f:q=mine", "--if", "f:q=0"});
  fails(1, {"put", "t", "a", "f:q=yours", "--if", "f:q=0"});
  EXPECT_EQ(ok({"get", "t", "a"}), "a\tf:q\tmine\n");
}

TEST_F(Overlap, RegionsThatShareABlockAreSizedByTheirRows) {
  std::string text;
  for (int row = 1000; row < 1400; ++row)
    text += fmt::format("{}\t{}\n", row, repeated(std::to_string(row), 250));
  write("t.tsv", text);
  write("small.toml", "region-size = '64K'\ncores = 1");
  serve({"--config", "small.toml"});
  ok({"import", "t", "t.tsv", "--columns", "ROW,f:q"});
  const auto sizes = [] {
    std::istringstream lines(shell("rowmill regions t | cut -f5").out);
    return std::vector<size_t>(std::istream_iterator<size_t>(lines), {});
  };
  ASSERT_TRUE(eventually([&] { return std::ranges::max(sizes()) <= size_t{64} << 10; }));
  EXPECT_GT(std::ranges::min(sizes()), size_t{20} << 10);
}

TEST_F(Overlap, TheShellsScriptIsNotAnInput) {
  ok({"create", "t", "f"});
  write("script", "import t - --columns ROW,f:q\nput t a f:q=1\n");
  EXPECT_THAT(shell("rowmill shell <script").err, HasSubstr("standard input holds the commands"));
  EXPECT_EQ(ok({"scan", "t"}), "a\tf:q\t1\n");
}

}  // namespace
}  // namespace rowmill::test
