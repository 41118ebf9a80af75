// Workers that crash or hang, and jobs that outlive their client or die with their daemon.
#include <fmt/format.h>

#include <csignal>
#include <thread>

#include "tests/e2e/unruly_job_test.hpp"

namespace rowmill::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

class Supervision : public UnrulyJobTest {
 protected:
  // Returns the worker's process id once the job hangs.
  static pid_t await_hang() {
    EXPECT_TRUE(eventually([] { return fs::exists("hanging"); }));
    return std::stoi(read_file("hanging"));
  }

  // Gone, or a zombie that waits for a parent which is not ours.
  static bool has_ended(pid_t process) {
    const std::string state = shell("cut -d' ' -f3 /proc/" + std::to_string(process) + "/stat").out;
    return state.empty() || state == "Z\n";
  }

  // The table `t`, whose rows from 1000 on have "fine" as their f:order, but for the last.
  void make_orders(int rows, std::string_view last) const {
    std::string lines;
    for (int row = 1; row <= rows; ++row)
      lines += fmt::format("{}\t{}\n", 999 + row, row == rows ? last : "fine");
    write("t.tsv", lines);
    ok({"import", "t", "t.tsv", "--columns", "ROW,f:order", "--replace"});
  }
};

TEST_F(Supervision, ACrashIsRetriedAndThenNamedWithItsRecord) {
  EXPECT_THAT(
      refusal(job("a\nsegfault\nb\n")),
      HasSubstr(
          "in.txt: line 2: a worker ended with signal 11 (Segmentation fault) on the last of 4 attempts"));
  EXPECT_THAT(refusal(job("a\nb\nrecurse\n")), HasSubstr("in.txt: line 3: a worker ended with signal 11"));
  EXPECT_THAT(refusal(job("segfault elsewhere\n")),
              HasSubstr("in.txt: line 1: a worker ended with signal 11"));
  EXPECT_THAT(refusal(job("exit\n")), HasSubstr("in.txt: line 1: a worker ended with exit status 3"));
  EXPECT_THAT(refusal(job("a\nabort in reduce\n")),
              HasSubstr("reducing key 'abort in reduce': a worker ended with signal 6"));
  EXPECT_THAT(refusal(job("a\nkill\n")), AllOf(HasSubstr("signal 9"), HasSubstr("--memory")));
  make_orders(3, "segfault");
  EXPECT_THAT(refusal({"run", "unruly-copy", "--input", "table:t", "--output", "table:copy"}),
              HasSubstr("row '1002' of table 't': a worker ended with signal 11"));
  ok(job("a\n"));
}

TEST_F(Supervision, ARetriedTaskCountsOnce) {
  std::string lines;
  for (int line = 0; line < 3000; ++line) lines += "a\n";
  for (const std::string order : {"kill once", "kill once in reduce"}) {
    for (const char* workers : {"1", "3"}) {
      fs::remove("killed");
      EXPECT_THAT(summary_of(job(lines + order + "\na\n", "unruly", {"--replace", "--workers", workers})),
                  AllOf(ContainsRegex("MAP_INPUT_RECORDS +3002\n"), ContainsRegex("WORKER_RETRIES +1\n")));
      EXPECT_EQ(ok({"scan", "out"}), "a\tcf:count\t3001\n" + order + "\tcf:count\t1\n");
    }
  }
}

TEST_F(Supervision, ARetriedTaskWithoutReducersWritesOnce) {
  make_orders(200, "kill once");
  EXPECT_THAT(
      summary_of({"run", "unruly-copy", "--input", "table:t", "--output", "text:copy", "--workers", "2"}),
      AllOf(ContainsRegex("OUTPUT_ROWS +200\n"), ContainsRegex("WORKER_RETRIES +1\n")));
  EXPECT_EQ(shell("cat copy/part-m-*").out, read_file("t.tsv"));
}

TEST_F(Supervision, AHangTimesOutAndSlowProgressDoesNot) {
  EXPECT_THAT(refusal(job("a\nhang\n", "unruly", {"--replace", "--timeout", "1"})),
              HasSubstr("in.txt: line 2: it hangs, with no progress for 1 s"));
  ok(job("dawdle\n", "unruly", {"--replace", "--timeout", "1"}));
}

TEST_F(Supervision, AWorkerThatStopsAnsweringIsReplaced) {
  EXPECT_THAT(summary_of(job("stop once\n", "unruly", {"--replace", "--timeout", "1"})),
              HasSubstr("no sign of life"));
  EXPECT_EQ(ok({"scan", "out"}), "stop once\tcf:count\t1\n");
}

TEST_F(Supervision, ALogHasAnEnd) {
  ok(job("chatter\n"));
  EXPECT_THAT(ok({"job", "2", "--log"}), HasSubstr("further lines are left out"));
  EXPECT_LT(fs::file_size(store_folder / "logs/2.log"), size_t{44} << 20);
}

TEST_F(Supervision, AJobThatHasJustSucceededIsKnownAfterACrash) {
  ok(job("a\n"));
  stop_serving(SIGKILL);
  EXPECT_THAT(ok({"job", "2"}), HasSubstr("state\tsucceeded\n"));
}

TEST_F(Supervision, AValueOverTheLimitIsNamed) {
  make_orders(2, "huge");
  EXPECT_THAT(refusal({"run", "unruly-copy", "--input", "table:t", "--output", "table:copy"}),
              AllOf(HasSubstr("row '1001' of table 't'"), HasSubstr("over the limit of 10485760")));
}

TEST_F(Supervision, OneSmallRegionKeepsEveryCoreAtWork) {
  stop_serving(SIGTERM);
  write("four.toml", "cores = 4\n");
  serve({"--config", "four.toml"});
  make_orders(1000, "fine");
  const std::string summary =
      summary_of({"run", "unruly-copy", "--input", "table:t", "--output", "table:copy", "-D", "sleep=2"});
  EXPECT_THAT(summary, ContainsRegex("MAP_INPUT_RECORDS +1000\n"));
  EXPECT_EQ(shell("rowmill job 3 | grep -c THREAD").out, "4\n") << summary;
  EXPECT_EQ(ok({"scan", "copy"}), ok({"scan", "t"}));
}

TEST_F(Supervision, InterruptAndKillEndAJobThatHangs) {
  for (const bool interrupts : {true, false}) {
    fs::remove("hanging");
    Process running = start(job("hang\n"));
    const pid_t worker = await_hang();
    if (interrupts) {
      running.signal(SIGINT);
    } else {
      ok({"kill", "3"});
    }
    EXPECT_THAT(running.wait().err, HasSubstr("was killed"));
    EXPECT_TRUE(has_ended(worker));
    expect_output_as_before();
  }
}

TEST_F(Supervision, AJobEndsWithItsClient) {
  const Process running = start(job("hang\n"));
  const pid_t worker = await_hang();
  running.signal(SIGKILL);
  EXPECT_TRUE(eventually([&] { return has_ended(worker); }));
}

TEST_F(Supervision, AJobEndsWithItsDaemon) {
  for (const int signal : {SIGTERM, SIGKILL}) {
    fs::remove("hanging");
    Process running = start(job("hang\n"));
    const pid_t worker = await_hang();
    EXPECT_EQ(stop_serving(signal).status, signal == SIGTERM ? 0 : 128 + SIGKILL);
    EXPECT_EQ(running.wait().status, 1);
    EXPECT_TRUE(eventually([&] { return has_ended(worker); }));
    serve();
    expect_output_as_before();
  }
}

TEST_F(Supervision, OtherJobsAndGetsGoOnBesideAJobThatHangs) {
  EXPECT_EQ(ok(job("hang\n", "unruly", {"--replace", "--detach"})), "2\n");
  await_hang();
  write("other.txt", "a a\n");
  ok({"run", "wordcount", "--input", "text:other.txt", "--output", "table:other"});
  EXPECT_EQ(ok({"get", "other", "a"}), "a\tcf:count\t2\n");
  EXPECT_THAT(ok({"job", "2"}), HasSubstr("state\tmapping\n"));
  Process waiting = start({"job", "2", "--wait"});
  ok({"kill", "2"});
  EXPECT_EQ(waiting.wait().status, 1);
  EXPECT_THAT(fails(1, {"job", "9"}), HasSubstr("no job 9"));
}

TEST_F(Supervision, ADetachedJobKeepsItsDaemonAndItsStandardInput) {
  stop_serving(SIGTERM);
  EXPECT_THAT(fails(1, job("a", "unruly", {"--detach", "--replace", "-D", "odd=1"})),
              HasSubstr("no parameter 'odd'"));
  EXPECT_EQ(shell("echo hang | rowmill run unruly --input text:- --output table:out --replace --detach").out,
            "3\n");
  ::kill(await_hang(), SIGKILL);
  EXPECT_FALSE(store_is_free());
  write("released", "");
  EXPECT_THAT(ok({"job", "3", "--wait"}),
              AllOf(HasSubstr("state\tsucceeded\n"), HasSubstr("input\ttext:standard input\n"),
                    HasSubstr("WORKER_RETRIES\t1")));
  EXPECT_TRUE(store_is_free());
  EXPECT_EQ(ok({"scan", "out"}), "hang\tcf:count\t1\n");
  EXPECT_EQ(shell("find rowmill-data/run/work rowmill-data/run/spool -type f").out, "");
}

TEST_F(Supervision, TheNextDaemonClearsUpAfterAJobAndKnowsItsEnd) {
  write("in.txt", "a\nhang in reduce\n");
  EXPECT_EQ(ok({"run", "unruly", "--input", "text:in.txt", "--output", "text:folder", "--detach"}), "2\n");
  await_hang();
  EXPECT_NE(shell("ls -d .rowmill-*").out, "");
  stop_serving(SIGKILL);
  EXPECT_THAT(ok({"jobs"}),
              AllOf(HasSubstr("1\tunruly\tsucceeded"), ContainsRegex("2\tunruly\tfailed.*daemon went away")));
  EXPECT_EQ(shell("ls -d .rowmill-* folder").out, "");
}

// The job is held just before its end, and the daemon is killed ever later after it is let go.
TEST_F(Supervision, ADaemonKilledAroundACommitHasAllOfItsOutputsOrNone) {
  make_orders(50, "hang");
  const std::string all = ok({"scan", "t"});
  int commits = 0;
  for (int round = 0; commits < 3; ++round) {
    ASSERT_LT(round, 60);
    fs::remove("hanging");
    fs::remove("released");
    const std::string first = fmt::format("first{}", round);
    const std::string second = fmt::format("second{}", round);
    ok({"create", first, "f"});
    const std::string files = segment_files();
    std::string id = ok({"run", "unruly-copy", "--input", "table:t", "--output", "table:" + first,
                         "table:" + second, "--detach"});
    id.pop_back();
    await_hang();
    write("released", "");
    std::this_thread::sleep_for(std::chrono::microseconds(100 * round * round));
    stop_serving(SIGKILL);
    serve();
    const bool committed = rowmill({"exists", second}).status == 0;
    commits += committed ? 1 : 0;
    EXPECT_EQ(ok({"scan", first}), committed ? all : "");
    EXPECT_THAT(ok({"job", id}), HasSubstr(committed ? "state\tsucceeded" : "state\tfailed"));
    EXPECT_EQ(committed ? ok({"scan", second}) : segment_files(), committed ? all : files);
    for (const std::string& table : {first, second}) shell("rowmill compact " + table);
  }
}

}  // namespace
}  // namespace rowmill::test
