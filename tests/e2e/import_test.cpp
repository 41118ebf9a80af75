// The commands around jobs. What the jobs themselves compute is tested elsewhere.
#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>

#include "client/library/client.hpp"
#include "tests/e2e/harness.hpp"

namespace rowmill::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

using Import = ServedTest;
using OnDemand = CommandTest;

class RunCommand : public CommandTest {
 protected:
  // One core, so that a long job is long on any machine.
  void SetUp() override {
    write("rowmill.toml", "cores = 1\n");
    serve({"--config", "rowmill.toml", "--data", store_folder});
  }

  static Words wordcount(const Words& options) {
    Words words{"run", "wordcount", "--input", "text:book.txt", "--output", "table:words"};
    words.insert(words.end(), options.begin(), options.end());
    return words;
  }

  // Makes book.txt stand for so much text that its job outlasts the test.
  Words long_job() const {
    std::string text;
    while (text.size() < 4'000'000) text += "some words to count\n";
    write("book.txt", text);
    Words more_inputs(500, "text:book.txt");
    more_inputs[0] = "--input";
    return wordcount(more_inputs);
  }

  static bool job_starts() {
    client::Client client(store_folder);
    return eventually([&] { return client.status().running_jobs == 1; });
  }
};

TEST_F(OnDemand, TotalsTheSixOrders) {
  write("orders.tsv",
        "1:20181010153020100\t2500.0\tp20\t1\n2:20180510121011233 \t199.0\t连衣裙\t1\n"
        "3:20180612111111111\t999.9\t小天鹅洗衣机\t1\n1:20181212011011111\t200.0\t搓衣板\t1\n"
        "1:20190206101010101\t10.0\t钢丝球\t1\n2:20180306101010101\t9.9\t丝袜\t1\n");
  EXPECT_THAT(summary_of({"import", "t_order", "orders.tsv", "--columns",
                          "ROW,cf1:money=double,cf1:product,cf1:count=int"}),
              AllOf(HasSubstr("created a new store"), HasSubstr("imported 6 rows into t_order")));
  EXPECT_EQ(ok({"get", "t_order", "2:20180510121011233 ", "cf1:product"}),
            "2:20180510121011233 \tcf1:product\t连衣裙\n");
  EXPECT_EQ(ok({"run", "order-totals", "--input", "table:t_order", "--output", "table:t_result"}), "");
  EXPECT_EQ(ok({"scan", "t_result"}),
            "1:2018\tcf1:total\t2700\n2:2018\tcf1:total\t208.9\n3:2018\tcf1:total\t999.9\n");
  ok({"run", "order-totals", "--input", "table:t_order", "--output", "table:t_result", "--replace", "-D",
      "year=2019"});
  EXPECT_EQ(ok({"scan", "t_result"}), "1:2019\tcf1:total\t10\n");
  EXPECT_TRUE(store_is_free());
}

TEST_F(OnDemand, ServesBothEndsOfAPipe) {
  ok({"create", "t", "f"});
  ok({"put", "t", "r", "f:q=v"});
  const Outcome outcome = shell("rowmill scan t | rowmill import copy tsv:- --columns ROW,_,f:q");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(store_is_free());
  EXPECT_EQ(ok({"scan", "copy"}), "r\tf:q\tv\n");
}

TEST_F(Import, SummarisesMergesAndReplaces) {
  write("people.CSV", "name,age\nann,30\nbob,old\nann,31\n\"c,d\",5\n");
  Words words{"import", "t", "people.CSV", "--key", "name", "--family", "f", "--type", "f:age=int"};
  EXPECT_THAT(fails(1, words), AllOf(HasSubstr("people.CSV"), HasSubstr("line 3")));
  EXPECT_EQ(ok({"list"}), "");
  words.emplace_back("--skip-bad-lines");
  EXPECT_THAT(summary_of(words), AllOf(HasSubstr("imported 2 rows"), HasSubstr("repeated 1 time,"),
                                       HasSubstr("skipped 1 bad line")));

  write("more.txt", "eve;7\n");
  words = {"import", "t", "more.txt", "--columns", "ROW,f:age=int", "--separator", R"(\x3B)"};
  EXPECT_THAT(summary_of(words), HasSubstr("reading more.txt as tsv"));
  EXPECT_EQ(ok({"scan", "t"}), "ann\tf:age\t31\nc,d\tf:age\t5\neve\tf:age\t7\n");
  words.emplace_back("--replace");
  ok(words);
  EXPECT_EQ(ok({"scan", "t"}), "eve\tf:age\t7\n");
}

TEST_F(Import, NamesABadLineAndWritesNothing) {
  write("two.csv", "a,1\nb,2,3\nc,4\n");
  EXPECT_THAT(fails(1, {"import", "t", "two.csv", "--columns", "ROW,f:q"}),
              HasSubstr("two.csv: line 2: 3 fields, but 2 are expected"));
  EXPECT_EQ(ok({"list"}), "");
}

TEST_F(Import, NamesTheFirstLinesThatItSkips) {
  std::string content = "a\t1\nb\tx\nc\t\nd,4\n";
  for (int line = 0; line < 5000; ++line) content += "e\t5\t6\n\t7\n";
  write("q.tsv", content);
  const std::string summary =
      summary_of({"import", "t", "q.tsv", "--columns", "ROW,f:q=int", "--skip-bad-lines"});
  EXPECT_THAT(summary, AllOf(HasSubstr("q.tsv: line 2: 'x' in column 'f:q' is not of type int"),
                             HasSubstr("q.tsv: line 4: no tab"), HasSubstr("q.tsv: line 5: 3 fields"),
                             HasSubstr("1 line wrote no cell; skipped 10002 bad lines")));
  EXPECT_LT(std::ranges::count(summary, '\n'), 30);
  EXPECT_THAT(
      shell(R"(printf '\n{"row":"","cells":[]}\n[]\n' | gzip | rowmill import t - --skip-bad-lines)").err,
      AllOf(HasSubstr("skipped standard input: row '': the row key"),
            HasSubstr("skipped standard input: line 3: the line")));
}

TEST_F(Import, SaysThatTimestampsDecideAmongRepeats) {
  write("q.csv", "k,20,a\nk,10,b\n");
  EXPECT_THAT(summary_of({"import", "t", "q.csv", "--columns", "ROW, HBASE_TS_KEY,f:q"}),
              AllOf(HasSubstr("greatest timestamp"), testing::Not(HasSubstr("later line"))));
  EXPECT_EQ(ok({"scan", "t"}), "k\tf:q\ta\n");
}

TEST_F(Import, FindsTheHeaderByItsKeyOrNamesItsPlace) {
  write("q.csv", "Sales report, Q1 2024\nid;name;money\n1;ann;1,5\n2;bob;2,25\n3;cy;3,5\n");
  ok({"import", "t", "q.csv", "--key", "id"});
  EXPECT_EQ(ok({"get", "t", "2"}), "2\tcf:money\t2,25\n2\tcf:name\tbob\n");
  write("q.csv", "\nid,n\xE9\n1,2\n");
  EXPECT_THAT(fails(1, {"import", "t", "q.csv", "--key", "id"}), HasSubstr("q.csv: line 2: the header's"));
}

TEST_F(Import, FindsTheTablesColumnsWhateverTheHeadersCase) {
  ok({"create", "t", "cf", "--type", "cf:age=int", "--type", "cf:x=string"});
  write("people.csv", "ID,AGE,x,X\nann,030,1,2\n");
  EXPECT_THAT(summary_of({"import", "t", "people.csv", "--key", "id"}),
              HasSubstr("took the header's 'AGE' to be the table's column 'cf:age'"));
  EXPECT_EQ(ok({"scan", "t"}), "ann\tcf:X\t2\nann\tcf:age\t30\nann\tcf:x\t1\n");
}

TEST_F(Import, ReadsEveryKindOfStream) {
  write("file", "a\t1\n");
  const Outcome outcome = shell(R"(mkfifo fifo; printf 'c\t3\n' | gzip >fifo &
      rowmill import t /dev/stdin <(printf 'b\t2\n') fifo --columns ROW,f:q <file)");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(ok({"scan", "t"}), "a\tf:q\t1\nb\tf:q\t2\nc\tf:q\t3\n");

  write(store_folder / "run/spool/left-by-a-killed-command", "x");
  EXPECT_THAT(shell(R"(printf 'a\t1\n\t2\n' | rowmill import t - --columns ROW,f:q)").err,
              AllOf(HasSubstr("standard input"), HasSubstr("line 2")));
  EXPECT_TRUE(std::filesystem::is_empty(store_folder / "run/spool"));
}

TEST_F(Import, InterruptedInAStreamLeavesNothing) {
  const std::filesystem::path spool = store_folder / "run/spool";
  ASSERT_EQ(::mkfifo("fifo", S_IRWXU), 0);
  Descriptor writer = Descriptor::open("fifo", O_RDWR);
  ASSERT_EQ(::write(writer.get(), "a\t1\n", 4), 4);
  Process importer = start({"import", "t", "fifo", "--columns", "ROW,f:q"});
  ASSERT_TRUE(eventually([&] { return exists(spool) && !is_empty(spool); }));
  importer.signal(SIGINT);
  writer = Descriptor();
  EXPECT_THAT(importer.wait().err, HasSubstr("interrupted while reading fifo"));
  EXPECT_TRUE(is_empty(spool));
  EXPECT_EQ(ok({"list"}), "");
}

TEST_F(RunCommand, ReportsCountersAndKeepsAHistory) {
  write("book.txt", "a b a\n");
  EXPECT_THAT(summary_of(wordcount({"--reducers", "3", "--no-combiner"})),
              AllOf(HasSubstr("job 1 (wordcount) succeeded"), HasSubstr("OUTPUT_ROWS")));
  EXPECT_THAT(fails(1, wordcount({})), HasSubstr("--merge"));
  EXPECT_THAT(ok(wordcount({"--merge", "--format", "jsonl"})),
              AllOf(StartsWith(R"({"id":3,"job":"wordcount","state":"succeeded",)"),
                    HasSubstr(R"("OUTPUT_ROWS":2)")));
  write("book.txt", "");
  EXPECT_THAT(fails(1, wordcount({"--replace"})), HasSubstr("--allow-empty"));
  EXPECT_EQ(ok({"scan", "words"}), "a\tcf:count\t2\nb\tcf:count\t1\n");
  ok(wordcount({"--replace", "--allow-empty"}));
  EXPECT_EQ(ok({"count", "words"}), "0\n");
  EXPECT_EQ(shell("rowmill jobs | cut -f 3 | xargs").out, "succeeded failed succeeded failed succeeded\n");
}

TEST_F(RunCommand, NamesWhatIsUnknown) {
  write("book.txt", "a\n");
  EXPECT_THAT(fails(1, {"run", "wordcont", "--input", "text:book.txt", "--output", "table:t"}),
              HasSubstr("'wordcont'"));
  EXPECT_THAT(fails(1, wordcount({"--file", "stop=book.txt"})),
              HasSubstr("no side file 'stop'; it takes none"));
  EXPECT_THAT(fails(1, {"kill", "99"}), HasSubstr("99"));
  EXPECT_THAT(ok({"plugins"}), AllOf(HasSubstr("wordcount\tjob\t"), HasSubstr("csv\tformat\t")));
}

TEST_F(RunCommand, CtrlCKillsTheJob) {
  Process run = start(long_job());
  ASSERT_TRUE(job_starts());
  run.signal(SIGINT);
  const Outcome outcome = run.wait();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("killed"));
  EXPECT_THAT(ok({"jobs"}), StartsWith("1\twordcount\tkilled\t"));
  EXPECT_EQ(ok({"list"}), "");
}

TEST_F(RunCommand, KillEndsAnotherCommandsJob) {
  Process run = start(long_job());
  ASSERT_TRUE(job_starts());
  EXPECT_EQ(summary_of({"kill", "1"}), "killed job 1\n");
  EXPECT_EQ(run.wait().status, 1);
}

TEST_F(RunCommand, FailsWhenTheDaemonDies) {
  Process run = start(long_job());
  ASSERT_TRUE(job_starts());
  stop_serving(SIGKILL);
  const Outcome outcome = run.wait();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("the daemon went away"));
}

TEST_F(RunCommand, ShowsProgressOnATerminal) {
  const Descriptor terminal = Descriptor::open("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK);
  ASSERT_EQ(::unlockpt(terminal.get()), 0);
  Words words{"-c", R"(exec "$@" 2>"$0")", ::ptsname(terminal.get()), command_program};
  std::ranges::copy(long_job(), std::back_inserter(words));
  const Process run("/bin/bash", words);
  std::string screen;
  EXPECT_TRUE(eventually([&] {
    for (char byte = 0; ::read(terminal.get(), &byte, 1) == 1;) screen += byte;
    return screen.find("\rmapping    [") != std::string::npos;
  })) << screen;
}

}  // namespace
}  // namespace rowmill::test
