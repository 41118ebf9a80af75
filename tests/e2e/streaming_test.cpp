// The streaming job, with the system's own programs as its commands.
#include <fmt/format.h>

#include <map>
#include <random>

#include "plugins/jobs/streaming/lines.hpp"
#include "tests/e2e/harness.hpp"

namespace rowmill::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Streaming : public ServedTest {
 protected:
  // Words that hold `=` are parameters.
  static Words job(const Words& options, const std::string& output = "text:out",
                   const std::string& input = "text:in") {
    std::filesystem::remove_all("out");
    Words words{"run", "streaming", "--input", input, "--output", output};
    for (const std::string& option : options) {
      if (option.find('=') != std::string::npos) words.emplace_back("-D");
      words.push_back(option);
    }
    return words;
  }

  static std::string output() { return shell("cat out/part-*").out; }

  static std::string output_of(const Words& options) {
    ok(job(options));
    return output();
  }

  void write_script(const std::string& name, const std::string& text) const {
    write(name, text);
    std::filesystem::permissions(name, std::filesystem::perms::owner_all);
  }

  // Sorted, and more than the pipes and the buffers hold.
  static std::string many_lines() {
    std::string lines;
    for (int number = 0; number < 6000; ++number) lines += fmt::format("{:05}\t{:x<500}\n", number, number);
    return lines;
  }
};

TEST(StreamingLines, AreTheSameWhereverTheBytesAreCut) {
  const std::string_view bytes = "a\r\nbb\r\n\r\nc\r\rd\n\n\re";
  for (size_t size = 1; size <= bytes.size(); ++size) {
    Words lines;
    const auto take = [&](std::string_view line) { lines.emplace_back(line); };
    streaming::LineCutter cutter;
    for (size_t at = 0; at < bytes.size(); at += size) cutter.add(bytes.substr(at, size), take);
    cutter.flush(take);
    EXPECT_EQ(lines, (Words{"a", "bb", "", "c", "", "d", "", "", "e"})) << size;
  }
}

TEST_F(Streaming, CountsWords) {
  std::mt19937 random(1);
  std::map<std::string, int> counts;
  std::string text;
  for (int number = 1; number <= 20'000; ++number) {
    const std::string word = fmt::format("w{}", random() % (1 + random() % 900));
    ++counts[word];
    text += word + (number % 8 == 0 ? "\n" : " ");
  }
  write("in", text);
  write_script("sum.sh", R"(#!/bin/sh
exec awk -F'\t' '$1 != word { if (NR > 1) print word "\t" n; word = $1; n = 0 } { n += $2 } END { print word "\t" n }'
)");
  const Words count{R"(mapper=awk '{ for (i = 1; i <= NF; i++) print $i "\t1" }')", "reducer=sum.sh"};
  std::string lines;
  std::string cells;
  for (const auto& [word, times] : counts) {
    lines += fmt::format("{}\t{}\n", word, times);
    cells += fmt::format("{}\tcf:count\t{}\n", word, times);
  }
  EXPECT_TRUE(output_of(count) == lines);
  ok(job({count[0], count[1], "column=cf:count=long", "--workers", "2", "--reducers", "5"}, "table:counts"));
  EXPECT_TRUE(ok({"scan", "counts"}) == cells);
  EXPECT_THAT(ok({"describe", "counts"}), HasSubstr("long"));
}

TEST_F(Streaming, NoReducerSortsAndNoneOnlyMaps) {
  const std::string lines = "b\t2\na\nb\t1\n\n$(touch x); `y` \\ \xC3\xA9\t\t\na\t\n";
  write("in", lines);
  EXPECT_EQ(output_of({"mapper=cat", "reducer=NONE"}), lines);
  EXPECT_EQ(output_of({"mapper=cat"}), "\n$(touch x); `y` \\ \xC3\xA9\t\t\na\na\t\nb\t2\nb\t1\n");
  EXPECT_EQ(output_of({"mapper=cat", "reducer=cat"}),
            "\t\n$(touch x); `y` \\ \xC3\xA9\t\t\na\t\na\t\nb\t2\nb\t1\n");
  EXPECT_FALSE(std::filesystem::exists("x"));
}

TEST_F(Streaming, SeparatorsAndKeyFieldsMoveTheCut) {
  write("in", "b::1::x::y\na::2::z\na::1\n");
  const Words cut{"mapper=cat", "stream.map.output.field.separator=::", "stream.num.map.output.key.fields=2"};
  EXPECT_EQ(output_of(cut), "a::1\na::2\tz\nb::1\tx::y\n");
  EXPECT_EQ(output_of({cut[0], cut[1], cut[2], "reducer=cat", "stream.reduce.input.field.separator=|",
                       "stream.reduce.output.field.separator=:", "stream.num.reduce.output.key.fields=3"}),
            "a::1|\na::2|z\nb::1|x\t:y\n");
  EXPECT_THAT(fails(1, job({"mapper=cat", "stream.num.map.output.key.fields=0"})), HasSubstr("1 or more"));
  EXPECT_THAT(fails(1, job({"mapper=cat", "stream.map.output.field.separator="})), HasSubstr("empty"));
}

TEST_F(Streaming, ACommandIsSplitButNeverExpanded) {
  write("in", "x\n");
  EXPECT_EQ(output_of({R"(mapper=printf '[%s]\n' a\ b "c \"d\" \e" '' $HOME * 'f|g'"'")", "reducer=NONE"}),
            "[a b]\n[c \"d\" \\e]\n[]\n[$HOME]\n[*]\n[f|g']\n");
  EXPECT_THAT(output_of({"mapper=printenv mapreduce_map_input_file"}), testing::EndsWith("in\n"));
  EXPECT_THAT(output_of({"mapper=env"}), AllOf(HasSubstr("PATH="), Not(HasSubstr("GLIBC_TUNABLES"))));
  EXPECT_THAT(fails(1, job({"mapper=cat | sort"})), HasSubstr("bash -o pipefail -c"));
  EXPECT_THAT(fails(1, job({"mapper=awk '{"})), HasSubstr("not closed"));
  EXPECT_THAT(fails(1, job({"mapper= "})), HasSubstr("no program"));
  EXPECT_THAT(fails(1, job({})), HasSubstr("-D mapper"));
  EXPECT_THAT(fails(1, job({"mapper=cat"}, "text:out", "tsv:in")), HasSubstr("text:PATH"));
}

TEST_F(Streaming, NoWayOfReadingAndWritingDeadlocks) {
  const std::string lines = many_lines();
  write("in", lines);
  for (const char* command : {"cat", "env LC_ALL=C sort", "tee /dev/stderr", R"(sed 's/$/\r/')"}) {
    SCOPED_TRACE(command);
    EXPECT_TRUE(output_of({fmt::format("mapper={}", command), fmt::format("reducer={}", command)}) == lines);
  }
  const auto reduced_by = [](const std::string& command) {
    return output_of({"mapper=cat", "reducer=" + command, "--reducers", "1"});
  };
  EXPECT_EQ(reduced_by("true"), "");
  EXPECT_EQ(reduced_by("printf 'no line end'"), "no line end\n");
  EXPECT_EQ(reduced_by("sh -c 'exec <&-; sleep 0.1; echo late'"), "late\n");
  EXPECT_EQ(reduced_by("sh -c 'exec >&- 2>&-; cat >/dev/null'"), "");
  EXPECT_TRUE(reduced_by("sh -c 'cat in in; wc -l'") == lines + lines + "6000\n");
  EXPECT_THAT(summary_of(job({"mapper=cat", "reducer=head -c 5", "--reducers", "1"})),
              HasSubstr("did not read all"));
  EXPECT_EQ(output(), "00000\n");
}

TEST_F(Streaming, OnlyASoleReducerRunsWithoutKeys) {
  write("in", "");
  EXPECT_EQ(output_of({"mapper=cat", "reducer=wc -l", "--reducers", "1"}), "0\n");
  write("in", "x\n");
  EXPECT_EQ(output_of({"mapper=cat", "reducer=wc -l", "--reducers", "3"}), "1\n");
}

TEST_F(Streaming, RepeatedKeysInATableAreReported) {
  const auto summary = [](Words options) {
    options.insert(options.end(), {"mapper=cat", "--replace"});
    return summary_of(job(options, "table:t"));
  };
  write("in", "a\t1\nb\t1\na\t2\n");
  for (const char* reducer : {"reducer=", "reducer=NONE", "reducer=cat"}) {
    EXPECT_THAT(summary({reducer}), AllOf(ContainsRegex("REPEATED_KEYS[ \t]+1\n"),
                                          HasSubstr("the later line won"), Not(HasSubstr("may miss"))));
    EXPECT_EQ(ok({"scan", "t"}), "a\tcf:value\t2\nb\tcf:value\t1\n");
  }
  EXPECT_THAT(summary({"reducer=wc -l"}), HasSubstr("may miss"));
  write("in", "a\tf:x\t1\na\tf:y\t1\nb\tf:y\t1\n");
  EXPECT_THAT(summary({"column=*"}), Not(HasSubstr("REPEATED_KEYS")));
  write("in", "a\tf:x\t1\na\tf:y\t1\na\tf:x\t2\na\tf:y\t2\n");
  EXPECT_THAT(summary({"column=*"}), ContainsRegex("REPEATED_KEYS[ \t]+2\n"));
}

TEST_F(Streaming, StandardErrorCountsAndLogs) {
  write("in", "a\nb\n");
  write_script("report", R"(#!/bin/sh
while read -r line; do echo 'reporter:counter:My group,seen,21' >&2; done
printf 'reporter:status:half way\r\nreporter:counter:malformed\nplain words' >&2
)");
  EXPECT_THAT(summary_of(job({"mapper=./report"})), ContainsRegex("My group.seen[ \t]+42\n"));
  const Outcome log = rowmill({"job", "1", "--log"});
  EXPECT_THAT(log.out, AllOf(HasSubstr("status:half way\n"), HasSubstr("reporter:counter:malformed\n"),
                             HasSubstr("plain words\n"), Not(HasSubstr("seen,21"))));
}

TEST_F(Streaming, AFailureHasTheCommandItsStatusAndItsLastWords) {
  write("in", many_lines());
  write_script("fail", "#!/bin/sh\nseq 1000 >&2\necho half\nprintf 'out of luck' >&2\nexit 3\n");
  EXPECT_THAT(fails(1, job({"mapper=./fail now"})),
              AllOf(HasSubstr("the mapper './fail now' ended with exit status 3"), HasSubstr("out of luck"),
                    Not(HasSubstr(" 500\n"))));
  EXPECT_THAT(fails(1, job({"mapper=cat", "reducer=sh -c 'cat; kill -TERM $$'",
                            "stream.non.zero.exit.is.failure=false"})),
              AllOf(HasSubstr("the reducer"), HasSubstr("signal 15 (Terminated)")));
  EXPECT_THAT(fails(1, job({"mapper=cat /dev/zero"})), HasSubstr("a line of more than 256 MiB"));
  EXPECT_FALSE(std::filesystem::exists("out"));
  EXPECT_EQ(output_of({"mapper=grep absent", "stream.non.zero.exit.is.failure=false"}), "");
}

TEST_F(Streaming, AProgramThatCannotRunIsNamed) {
  write("in", "x\n");
  EXPECT_THAT(fails(1, job({"mapper=touch mapped", "reducer=no-such-program -x"})),
              HasSubstr("'no-such-program' was not found"));
  EXPECT_FALSE(std::filesystem::exists("mapped"));
  write("plain", "#!/bin/sh\ncat\n");
  EXPECT_THAT(fails(1, job({"mapper=plain"})), HasSubstr("chmod +x"));
  write_script("windows", "#!/bin/sh\r\ncat\r\n");
  EXPECT_THAT(fails(1, job({"mapper=./windows"})), HasSubstr("CRLF"));
  write_script("bare", "cat\n");
  EXPECT_THAT(fails(1, job({"mapper=./bare"})), HasSubstr("#! line"));
}

TEST_F(Streaming, OnlyASilentCommandTimesOut) {
  write("in", "x\n");
  write_script(
      "slow",
      "#!/bin/sh\nfor step in 1 2 3 4 5 6 7 8; do echo reporter:status:on >&2; sleep 0.3; done; cat\n");
  EXPECT_EQ(output_of({"mapper=./slow", "--timeout", "1"}), "x\n");

  write_script("silent", "#!/bin/sh\necho $$ >>pids\nexec sleep 600\n");
  EXPECT_THAT(fails(1, job({"mapper=./silent", "--timeout", "1"})), HasSubstr("--timeout"));
  const std::string is_running = "for pid in $(<pids); do grep -qs sleep /proc/$pid/cmdline && exit; done";
  EXPECT_TRUE(eventually([&] { return shell(is_running).status != 0; }));
}

TEST_F(Streaming, ATableIsReadAndWrittenAsScanPrintsIt) {
  ok({"create", "t", "a", "b", "--type", "a:n=double"});
  ok({"put", "t", "r\\x0A1", "a:n=2.5", "b:q\\x09=\\x00\\x5C\\xFF"});
  ok({"put", "t", "r2", "a:n=-1", "b:=", "b:s=x y"});
  const std::string cells =
      "r\\x0A1\ta:n\t2.5\nr\\x0A1\tb:q\\x09\t\\x00\\x5C\\xFF\nr2\ta:n\t-1\nr2\tb:\t\nr2\tb:s\tx y\n";
  ok(job({"mapper=cat", "reducer=NONE"}, "text:out", "table:t"));
  EXPECT_EQ(output(), cells);
  ok(job({"mapper=cat", "column=*"}, "table:copy", "table:t"));
  EXPECT_EQ(ok({"scan", "copy", "--raw"}), ok({"scan", "t", "--raw"}));
  EXPECT_EQ(ok({"scan", "copy"}), cells);
  ok(job({"mapper=cut -f 1,3", "--columns", "a:n"}, "table:values", "table:t"));
  EXPECT_EQ(ok({"scan", "values"}), "r\\x0A1\tcf:value\t2.5\nr2\tcf:value\t-1\n");
}

TEST_F(Streaming, ALineThatFitsNoCellFailsTheJob) {
  write("in", "a\\x41\t1\n\nb\tmany\n");
  ok(job({"mapper=cat"}, "table:texts"));
  EXPECT_EQ(ok({"scan", "texts"}), "a\\x5Cx41\tcf:value\t1\nb\tcf:value\tmany\n");
  EXPECT_THAT(fails(1, job({"mapper=cat", "column=cf:n=int"}, "table:t")),
              AllOf(HasSubstr("'many'"), HasSubstr("key 'b'")));
  EXPECT_THAT(fails(1, job({"mapper=cat", "column=*"}, "table:t")), HasSubstr("F:Q"));
  EXPECT_THAT(fails(1, job({"mapper=cat", R"(reducer=sh -c 'printf "\tv\n"; exec sleep 600')"}, "table:t")),
              HasSubstr("row key"));
  EXPECT_EQ(rowmill({"exists", "t"}).status, 3);
}

}  // namespace
}  // namespace rowmill::test
