// A job that cannot run, or fails, says why, changes nothing and leaves the daemon up.
#include "tests/e2e/unruly_job_test.hpp"

namespace rowmill::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;

using JobFaults = UnrulyJobTest;

TEST_F(JobFaults, AThrowNamesTheRecord) {
  EXPECT_THAT(refusal(job("a\nthrow in map\nb\n")), HasSubstr("in.txt: line 2: map gives up"));
  EXPECT_THAT(refusal(job("a\nb\nc\nthrow in reduce\n")),
              HasSubstr("reducing key 'throw in reduce': reduce gives up"));
}

TEST_F(JobFaults, AFailedJobMakesNoTableOrFolder) {
  write("in.txt", "a\nthrow in reduce\n");
  refusal({"run", "unruly", "--input", "text:in.txt", "--output", "table:other", "--workers", "2"});
  const std::string before = shell("ls -A").out;
  refusal({"run", "unruly", "--input", "text:in.txt", "--output", "text:folder"});
  EXPECT_EQ(shell("ls -A").out, before);
}

TEST_F(JobFaults, ACountNeverWraps) {
  EXPECT_THAT(refusal(job("many\nmany\n")),
              HasSubstr("4294967294 is too large for column 'cf:count' of type int"));
  EXPECT_THAT(refusal(job("most\nmost\n")),
              HasSubstr("combining key 'most': a sum is too large for its type"));
}

TEST_F(JobFaults, ARowKeyMustBeWithinItsLimits) {
  EXPECT_THAT(refusal(job("a\n\nb\n")), HasSubstr("a row key has 1 to 32767 bytes; this one has 0"));
  EXPECT_THAT(refusal(job(std::string(32'768, 'x'))), HasSubstr("this one has 32768"));
}

TEST_F(JobFaults, WhatCannotRunIsRefusedWithTheReason) {
  EXPECT_THAT(refusal(job("a", "nonsense")), AllOf(HasSubstr("no job 'nonsense'"), HasSubstr("wordcount")));
  EXPECT_THAT(refusal(job("a", "unlinked")),
              HasSubstr("unlinked.so: undefined symbol: function_that_is_nowhere"));
  EXPECT_THAT(refusal(job("a", "invert")), HasSubstr("the job reads a table"));
  EXPECT_THAT(refusal(job("a", "url-count", {"-D", "feild=1"})),
              HasSubstr("no parameter 'feild'; its parameters are field"));
  EXPECT_THAT(refusal(job("a", "url-count", {"-D", "field=-1"})),
              HasSubstr("-D field must be a whole number"));
  EXPECT_THAT(refusal(job("a", "url-count", {"--merge"})), HasSubstr("no family 'type'"));
  EXPECT_THAT(refusal(job("a", "unruly", {"--prefix", "a"})), HasSubstr("scan options need a table"));
  EXPECT_THAT(refusal({"run", "wordcount", "--input", "odd:in.txt", "--output", "table:r"}),
              HasSubstr("no format 'odd'"));
  EXPECT_THAT(refusal({"run", "url-count", "--input", "rcfile:in.txt", "--output", "table:r"}),
              HasSubstr("in.txt"));
}

TEST_F(JobFaults, AnInputTableMustFitTheJob) {
  const Words totals{"run", "order-totals", "--input", "table:t", "--output", "table:r"};
  EXPECT_THAT(refusal(totals), HasSubstr("no table 't'"));
  EXPECT_THAT(refusal({"run", "invert", "--input", "table:out", "--output", "table:r"}),
              HasSubstr("no family 'info'"));
  ok({"create", "typed", "cf1", "--type", "cf1:money=int"});
  EXPECT_THAT(refusal({"run", "order-totals", "--input", "table:typed", "--output", "table:r"}),
              HasSubstr("declared as type int, not double"));
  ok({"create", "t", "cf1"});
  ok({"put", "t", "1:2018", "cf1:money=9.9"});
  EXPECT_THAT(refusal(totals),
              AllOf(HasSubstr("row '1:2018' of table 't'"), HasSubstr("width is 3 bytes, not 8")));
  EXPECT_THAT(refusal({"run", "order-totals", "--input", "table:t", "--output", "table:r", "-D", "year=("}),
              HasSubstr("missing )"));
}

TEST_F(JobFaults, AValueMustHaveTheWidthOfItsColumnsType) {
  write("t.tsv", "1\tann\n2\tann\n");
  ok({"import", "t", "t.tsv", "--columns", "ROW,info:name"});
  ok({"create", "index", "info", "--type", "info:name.2=long"});
  EXPECT_THAT(refusal({"run", "invert", "--input", "table:t", "--output", "table:index"}),
              HasSubstr("puts '2' in column 'info:name.2' of row 'ann', whose type long"));
}

TEST_F(JobFaults, AnOutputThatHoldsDataNeedsAMode) {
  EXPECT_THAT(refusal(job("a", "unruly", {})), HasSubstr("add --merge"));
  EXPECT_THAT(refusal(job("")), HasSubstr("--allow-empty"));
  ok(job("a", "unruly", {"--merge"}));
  EXPECT_EQ(ok({"scan", "out"}), "a\tcf:count\t1\nbefore\tcf:count\t1\n");
  ok(job("", "unruly", {"--replace", "--allow-empty"}));
  EXPECT_EQ(ok({"count", "out"}), "0\n");
}

TEST_F(JobFaults, ADamagedSegmentIsNamed) {
  std::string lines;
  for (int number = 0; number < 500; ++number)
    lines += std::to_string(number) + "\tv" + std::to_string(number) + "\n";
  write("t.tsv", lines);
  ok({"import", "t", "t.tsv", "--columns", "ROW,info:name"});
  std::string damaged;
  for (const fs::path& file : fs::directory_iterator(store_folder / "store/segments")) {
    std::string content = read_file(file);
    const size_t place = content.find("v123");
    if (place == std::string::npos) continue;
    content[place] = 'w';
    write(file, content);
    damaged = file.filename();
  }
  EXPECT_THAT(refusal({"run", "invert", "--input", "table:t", "--output", "table:r"}),
              AllOf(HasSubstr(damaged), HasSubstr("damaged")));
}

TEST_F(JobFaults, OfKeysThatWriteOneCellTheGreatestWins) {
  std::string lines;
  for (int number = 0; number < 3000; ++number) lines += std::to_string(number * 7 % 3000) + "\n";
  for (const char* reducers : {"1", "7"}) {
    ok(job(lines, "collide", {"--replace", "--reducers", reducers, "--workers", "2"}));
    EXPECT_EQ(ok({"scan", "out"}), "row\tcf:last\t999\n");
  }
}

}  // namespace
}  // namespace rowmill::test
