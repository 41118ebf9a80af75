// The commands for counters, conditions, schemas, snapshots and checks, and the shell.
#include <fmt/format.h>

#include <fstream>

#include "tests/e2e/harness.hpp"

namespace rowmill::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

// Runs the lines in `rowmill shell`, which is quicker than a process for each.
class Scripted : public CommandTest {
 protected:
  Outcome try_script(std::string_view lines, std::string_view options = "") const {
    write("script", lines);
    return shell(fmt::format("rowmill shell {} < script", options));
  }

  std::string script(std::string_view lines, std::string_view options = "") const {
    const Outcome outcome = try_script(lines, options);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  }
};

using RowCommands = Scripted;
using Alter = Scripted;
using Snapshots = Scripted;
using Check = Scripted;
using Shell = Scripted;

TEST_F(RowCommands, IncrementAndAppend) {
  serve();
  ok({"create", "t", "f", "--type", "f:n=long", "--type", "f:i=int"});
  EXPECT_EQ(ok({"incr", "t", "r", "f:n"}), "1\n");
  EXPECT_EQ(ok({"incr", "t", "r", "f:n", "-43"}), "-42\n");
  EXPECT_EQ(script("append t r f:s=a\nappend t r f:s=\\x09b\nget t r"),
            "a\na\\x09b\nr\tf:n\t-42\nr\tf:s\ta\\x09b\n");
  EXPECT_EQ(ok({"incr", "t", "r", "f:n", "0", "--format", "jsonl"}),
            R"({"table":"t","row":"r","column":"f:n","value":-42})"
            "\n");
  EXPECT_THAT(fails(1, {"incr", "t", "r", "f:s"}), HasSubstr("f:s"));
  EXPECT_THAT(fails(1, {"incr", "t", "r", "f:i"}), HasSubstr("has the type int"));
  fails(2, {"incr", "t", "r", "f:n", "1.5"});
  fails(2, {"incr", "t", "r", "f"});
}

TEST_F(RowCommands, WriteOnlyIfAConditionHolds) {
  serve();
  ok({"create", "t", "f", "--type", "f:n=int"});
  ok({"put", "t", "r", "f:n=1", "--if-absent", "f:n"});
  EXPECT_THAT(fails(1, {"put", "t", "r", "f:n=9", "--if-absent", "f:n"}), HasSubstr("does not hold"));
  ok({"put", "t", "r", "f:n=2", "--if", "f:n=1"});
  EXPECT_THAT(fails(1, {"delete", "t", "r", "--if", "f:n=1"}), HasSubstr("--if f:n=1 does not hold"));
  EXPECT_EQ(ok({"get", "t", "r"}), "r\tf:n\t2\n");
  EXPECT_EQ(script("delete t r --if f:n=2\ncount t"), "0\n");
  fails(2, {"put", "t", "r", "f:n=2", "--if", "f:n=1", "--if-absent", "f:n"});
}

TEST_F(RowCommands, ReachAllFourKindsOfDelete) {
  ok({"create", "t", "f", "--versions", "9"});
  std::string lines;
  for (int version = 1; version <= 6; ++version)
    lines += fmt::format("put t r f:a={0} f:b={0} --timestamp {0}\n", version);
  EXPECT_EQ(script(lines + R"(delete t r f --up-to 1
                              delete t r f:a --up-to 3
                              delete t r f --timestamp 5
                              delete t r f:b --timestamp 6
                              get t r --versions 9)"),
            "r\tf:a\t6\nr\tf:a\t4\nr\tf:b\t4\nr\tf:b\t3\nr\tf:b\t2\n");
  fails(2, {"delete", "t", "r", "--up-to", "1", "--timestamp", "1"});
}

TEST_F(Alter, ChangesAddsAndDropsFamilies) {
  serve();
  ok({"create", "t", "f", "g", "--versions", "2", "--min-versions", "1", "--ttl", "60"});
  EXPECT_EQ(script("alter t h --versions 4 --type g:n=int\nalter t --ttl forever --drop f\ndescribe t"),
            "t\tenabled\tg\t2\t1\t\tg:n=int\nt\tenabled\th\t4\t0\t\t\n");
  fails(2, {"alter", "t"});
  fails(2, {"alter", "t", "--type", "x:n=int"});
  EXPECT_THAT(fails(1, {"alter", "t", "--drop", "x"}), HasSubstr("no family 'x'"));
  EXPECT_THAT(fails(1, {"alter", "t", "--drop", "g", "--drop", "h"}), HasSubstr("at least one family"));
  EXPECT_THAT(fails(1, {"alter", "t", "--min-versions", "3"}), HasSubstr("minimum versions"));
}

TEST_F(Alter, RevivesNothing) {
  ok({"create", "t", "kept", "dropped"});
  script(R"(alter t expiring --ttl 1
            put t r kept:q=old dropped:q=x expiring:q=x --timestamp 1
            flush t
            put t r kept:q=new dropped:q=y --timestamp 2
            alter t --drop dropped
            alter t --versions 3 --ttl forever
            alter t dropped)");
  EXPECT_EQ(ok({"get", "t", "r", "--versions", "3"}), "r\tkept:q\tnew\n");
}

TEST_F(Alter, ListsByNamespaceAndSplits) {
  ok({"create", "ns:t", "f"});
  EXPECT_EQ(script("create default:t f\nlist\nlist --namespace ns\nlist --namespace default"),
            "ns:t\nt\nns:t\nt\n");
  EXPECT_THAT(fails(1, {"split", "t"}), HasSubstr("too few rows"));
  EXPECT_THAT(script("put t a f:q=1\nput t z f:q=2\nsplit default:t m\nregions t\ncount t"),
              testing::MatchesRegex("[0-9]+\t\tm\t.*\n[0-9]+\tm\t\t.*\n2\n"));
}

TEST_F(Snapshots, RestoreCloneAndDrop) {
  ok({"create", "t", "f"});
  EXPECT_EQ(script(R"(put t r f:q=then
                      snapshot create t s
                      put t r f:q=now
                      put t later f:q=now
                      alter t g
                      snapshot clone s copy
                      snapshot restore s
                      scan t
                      describe t)"),
            "r\tf:q\tthen\nt\tenabled\tf\t1\t0\t\t\n");
  EXPECT_THAT(ok({"snapshot", "list"}), testing::MatchesRegex("s\tt\t20..-..-..T..:..:..Z\t[0-9]+\t\n"));
  EXPECT_THAT(fails(1, {"snapshot", "clone", "s", "copy"}), HasSubstr("already exists"));
  EXPECT_EQ(script("snapshot drop s\nsnapshot list\nscan copy"), "r\tf:q\tthen\n");
  EXPECT_THAT(fails(1, {"snapshot", "restore", "s"}), HasSubstr("no snapshot 's'"));
  EXPECT_THAT(fails(2, {"snapshot"}), HasSubstr("rowmill snapshot --help"));
  EXPECT_THAT(fails(2, {"snapshot", "drop"}), HasSubstr("rowmill snapshot drop --help"));
  EXPECT_THAT(ok({"snapshot", "--help"}), HasSubstr("snapshot export"));
}

TEST_F(Snapshots, MoveATableToAnotherStoreWithItsHistory) {
  ok({"create", "t", "f", "--versions", "3", "--splits", "m", "--type", "f:n=long"});
  write("rows.tsv", "imported\tv\n");
  const std::string reading = "scan t --versions 9 --timestamps\ndescribe t\n";
  const std::string original = script(R"(import t rows.tsv --columns ROW,f:q
                                         put t a f:q=1 --timestamp 10
                                         put t a f:q=2 --timestamp 20
                                         flush t
                                         put t a f:q=3 --timestamp 30
                                         delete t a f:q --timestamp 20
                                         put t z f:n=-7
                                         snapshot create t s
                                         snapshot export s backup
                                         )" +
                                      reading);
  EXPECT_THAT(original, testing::StartsWith("a\tf:q\t3\t30\na\tf:q\t1\t10\nimported\tf:q\tv\t"));
  EXPECT_THAT(fails(1, {"snapshot", "export", "s", "backup"}), HasSubstr("must be new"));
  fs::remove_all(store_folder);

  fails(1, {"snapshot", "import", "missing", "--data", "other"});
  EXPECT_FALSE(fs::exists("other"));
  EXPECT_THAT(summary_of({"snapshot", "import", "backup", "--data", "other"}), HasSubstr("a new store"));
  EXPECT_EQ(script("snapshot import backup again\nsnapshot restore again\n" + reading, "--data other"),
            original);
  EXPECT_EQ(shell("rowmill --data other regions t | wc -l").out, "2\n");
}

void flip_byte(const fs::path& path, uintmax_t offset) {
  const char byte = read_file(path).at(offset);
  std::fstream(path, std::ios::in | std::ios::out)
      .seekp(static_cast<std::streamoff>(offset))
      .put(static_cast<char>(~byte));
}

TEST_F(Check, NamesEachDamagedSegment) {
  ok({"create", "t", "f", "--splits", "m"});
  script("put t a f:q=1\nput t z f:q=2\nflush t");
  EXPECT_EQ(summary_of({"check"}), "no damage found\n");
  const std::vector<fs::path> segments(fs::directory_iterator(store_folder / "store/segments"), {});
  ASSERT_EQ(segments.size(), 2);
  for (const fs::path& segment : segments) flip_byte(segment, 20);
  const Outcome outcome = rowmill({"check"});
  EXPECT_EQ(outcome.status, 1);
  for (const fs::path& segment : segments) EXPECT_THAT(outcome.out, HasSubstr(segment.filename().string()));
  EXPECT_THAT(outcome.err, HasSubstr("2 damaged files"));
}

TEST_F(Check, NamesWhatKeepsTheStoreFromOpening) {
  ok({"create", "t", "f"});
  flip_byte(store_folder / "store/manifest", 20);
  const Outcome outcome = rowmill({"check"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, HasSubstr("manifest: damaged"));
}

TEST_F(Shell, RunsAScriptOnOneDaemonAndReportsFailedLines) {
  const Outcome outcome = try_script(R"x(create t f  # makes the store
                                        put t 'a b' "f:q=it's"
                                        scan missing
                                        get t 'open
                                        serve
                                        list --data elsewhere
                                        scan t --filter "ValueFilter(=, 'substring:it')"
                                        count t --format tsv
                                        exit
                                        truncate t)x",
                                     "--format jsonl");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, testing::EndsWith(R"({"row":"a b","cells":[{"column":"f:q","value":"it's"}]})"
                                             "\n1\n"));
  EXPECT_THAT(outcome.err,
              testing::ContainsRegex("no table.*line 3 failed.*not closed.*line 4 failed.*"
                                     "not run in the shell.*line 5.*one store.*line 6 failed\n$"));
  EXPECT_TRUE(store_is_free());
  EXPECT_EQ(
      shell("printf 'status\\nexists x\\nstatus\\n' | rowmill shell | grep ^pid | uniq -c | cut -c 7").out,
      "2\n");
}

TEST_F(Shell, AnUnknownJobMakesNoStore) {
  write("text", "a\n");
  EXPECT_THAT(fails(1, {"run", "wordcuont", "--input", "text:text", "--output", "table:t"}),
              HasSubstr("no job"));
  EXPECT_FALSE(fs::exists(store_folder));
}

}  // namespace
}  // namespace rowmill::test
