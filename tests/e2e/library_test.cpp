// The client library against real daemons, which are killed, and whose tables change, while it works.
#include <fmt/format.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <deque>
#include <random>

#include "client/library/buffered_writer.hpp"
#include "tests/e2e/harness.hpp"

namespace rowmill::test {
namespace {

namespace fs = std::filesystem;
using client::Cells;
using client::Pending;
using testing::HasSubstr;

std::string key(size_t number) { return fmt::format("{:06}", number); }

RowOperation increment_of(std::string row) {
  return {.row = std::move(row), .updates = {{.family = "f", .qualifier = "n", .amount = 1}}};
}

// The values, joined by commas.
std::string values(const Cells& cells) {
  std::string joined;
  for (const client::Cell& cell : cells) joined += (joined.empty() ? "" : ",") + cell.value;
  return joined;
}

// Reads to the end. Returns how many cells had each value.
std::map<std::string, size_t> tally(client::Scanner& scanner) {
  std::map<std::string, size_t> counts;
  while (const std::optional<Batch> page = scanner.next_page()) {
    for (uint32_t index = 0; index < page->rows; ++index)
      ++counts[std::string(page_cell(*page, index).value)];
  }
  return counts;
}

class Library : public CommandTest {
 protected:
  // Rows of this many big values fill several pages.
  static constexpr size_t big_rows = 500;
  static std::string big(char letter) {
    std::string value(10'000, letter);
    return value;
  }

  client::Table open(std::vector<std::string> splits = {}) {
    wire::StoreFolder::create(store_folder);
    client::Table table = client_.emplace(store_folder).table("t");
    table.create({{{.name = "f"}}}, std::move(splits));
    return table;
  }

  // Before the daemon of serve() is stopped.
  void TearDown() override { client_.reset(); }

  client::Client& store() { return *client_; }
  pid_t daemon() { return static_cast<pid_t>(store().status().pid); }

  void kill_daemon() {
    ASSERT_EQ(::kill(daemon(), SIGKILL), 0);
    ASSERT_TRUE(eventually([&] { return store().connection().lost() && store_is_free(); }));
  }

  static void fill(const client::Table& table, char letter) {
    client::BufferedWriter writer(table);
    for (size_t row = 0; row < big_rows; ++row) writer.put(key(row), "f", "q", big(letter));
    writer.flush();
  }

  static size_t segment_files() {
    return std::vector<fs::path>(fs::directory_iterator(store_folder / "store/segments"), {}).size();
  }

 private:
  std::optional<client::Client> client_;
};

TEST_F(Library, OperatesOnRows) {
  client::Table table = open({"m"});
  EXPECT_EQ(table.increment("a", "f", "n", -2), -2);
  EXPECT_EQ(table.append("z", "f", "n", "ab"), "ab");
  EXPECT_FALSE(table.check_and_mutate("z", {"f", "n", Relation::equal, "x"}, client::deletes_of({})));
  EXPECT_TRUE(
      table.check_and_mutate("z", {"f", "n", Relation::equal, "ab"}, {{.family = "f", .value = "v"}}));
  table.mutate("b", {{.family = "f", .value = "gone"},
                     {CellKind::delete_family},
                     {.family = "f", .qualifier = "q", .value = "kept"}});

  const wire::Results reply = table.operate({increment_of("z"), increment_of("a")}).wait();
  EXPECT_EQ(reply.failures.size(), 1);
  EXPECT_EQ(reply.failures.at(0).code, ErrorCode::invalid);
  EXPECT_EQ(client::counter_value(reply.results.at(1).values.at(0)), -1);

  std::vector<std::string> found;
  for (const Cells& row : table.get_many({"z", "missing", "b", "b", "z", "y"})) found.push_back(values(row));
  EXPECT_THAT(found, testing::ElementsAre("v,ab", "", "kept", "kept", "v,ab", ""));
  Pending<Cells> first = table.start_get("b");
  EXPECT_EQ(values(table.start_get("z").wait()), "v,ab");
  EXPECT_EQ(values(first.wait()), "kept");
}

TEST_F(Library, ABufferedWriterBoundsItsBytesAndReportsAFailureOnce) {
  client::Table table = open();
  constexpr client::WriterLimits limits{.batch_bytes = 1000, .bytes_in_flight = 5000};
  client::BufferedWriter writer(table, limits);
  for (size_t row = 0; row < 1000; ++row) {
    writer.put(key(row), "f", "q", "v");
    ASSERT_LE(writer.bytes_in_flight(), limits.bytes_in_flight);
  }
  EXPECT_THAT(error_of([&] { writer.put("", "f", "q", "v"); }), HasSubstr("a row key has"));
  writer.flush();
  writer.put("r", "unknown", "q", "v");
  EXPECT_THAT(error_of([&] { writer.flush(); }), testing::ContainsRegex("1 buffered row: .*no family"));
  writer.put("r", "f", "q", "v");
  writer.flush();
  EXPECT_EQ(table.count(), 1001);
}

// ROWMILL_TEST_KILLS sets the number of rounds.
TEST_F(Library, AppliesEachWriteOnceThoughDaemonsAreKilled) {
  const char* wanted = std::getenv("ROWMILL_TEST_KILLS");
  const size_t rounds = wanted == nullptr ? 4 : std::stoul(wanted);
  constexpr size_t steps = 400;
  client::Table table = open({key(steps), "m"});
  size_t sent = 0;
  int64_t counted = 0;
  for (size_t round = 0; round < rounds; ++round) {
    const pid_t victim = daemon();
    std::vector<Pending<wire::Done>> puts;
    std::deque<Pending<wire::Results>> increments;
    const auto take_increment = [&] {
      const wire::Results reply = increments.front().wait();
      increments.pop_front();
      ++counted;
      ASSERT_THAT(reply.failures, testing::IsEmpty());
      for (const RowResult& result : reply.results)
        ASSERT_EQ(client::counter_value(result.values.at(0)), counted);
    };
    for (size_t step = 0; step < steps; ++step, ++sent) {
      puts.push_back(table.write(
          {client::one_put(key(sent), "f", "q", "v"), client::one_put("last", "f", "q", key(sent))}));
      increments.push_back(table.operate({increment_of("a"), increment_of("z")}));
      if (increments.size() > 100) take_increment();
      if (step == 150 + round * 37 % 200) {
        ASSERT_EQ(::kill(victim, SIGKILL), 0);
      }
    }
    while (!increments.empty()) take_increment();
    for (Pending<wire::Done>& put : puts) put.wait();
    ASSERT_NE(daemon(), victim);
    ASSERT_EQ(values(table.get("last")), key(sent - 1));
  }
  kill_daemon();
  EXPECT_EQ(table.count(), sent + 3);
  EXPECT_EQ(table.increment("z", "f", "n", 0), sent);
}

TEST_F(Library, RetriesMoreWritesThanARegionRemembers) {
  client::Table table = open();
  const pid_t victim = daemon();
  const size_t count = 3 * client::most_writes_in_flight;
  for (size_t sent = 0; sent < count; ++sent) std::ignore = table.operate({increment_of("a")});
  ASSERT_EQ(::kill(victim, SIGKILL), 0);
  EXPECT_EQ(table.increment("a", "f", "n", 0), count);
}

TEST_F(Library, FailsWhatCannotBeRetriedAndGoesOn) {
  client::Table table = open();
  fill(table, 'a');
  client::Scanner stale = table.scan();
  const pid_t victim = daemon();
  ASSERT_EQ(::kill(victim, SIGSTOP), 0);
  siginfo_t stopped{};
  EXPECT_EQ(::waitid(P_PID, static_cast<id_t>(victim), &stopped, WSTOPPED), 0);
  Pending<wire::Done> change = store().connection().send(wire::TruncateTable{"t"});
  Pending<Cells> read = table.start_get(key(1));
  ASSERT_EQ(::kill(victim, SIGKILL), 0);
  EXPECT_THAT(error_of([&] { change.wait(); }), HasSubstr("uncertain whether the request took effect"));
  EXPECT_EQ(values(read.wait()), big('a'));
  client::Scanner fresh = table.scan();
  EXPECT_THAT(error_of([&] { tally(stale); }), HasSubstr("scan again"));
  EXPECT_EQ(tally(fresh)[big('a')], big_rows);

  kill_daemon();
  fs::rename(store_folder / "catalog", "catalog");
  EXPECT_THAT([&] { table.put("r", "f", "q", "v"); }, testing::Throws<Error>());
  fs::rename("catalog", store_folder / "catalog");
  table.truncate();
  EXPECT_EQ(table.count(), 0);
}

class LibraryWithSplits : public Library, public testing::WithParamInterface<bool> {};
INSTANTIATE_TEST_SUITE_P(ByHand, LibraryWithSplits, testing::Bool());

TEST_P(LibraryWithSplits, KeepsTheLastWriteToEachRow) {
  const bool by_hand = GetParam();
  write("rowmill.toml", fmt::format("memtable-size = '64K'\nregion-size = '{}'\n", by_hand ? "1G" : "64K"));
  serve({"--config", "rowmill.toml", "--data", store_folder});
  client::Table table = open();
  client::BufferedWriter writer(table, {.batch_bytes = 4000, .bytes_in_flight = 200'000});
  constexpr size_t rows = 400;
  std::mt19937_64 random(1);
  std::vector<std::string> latest(rows);
  std::vector<Pending<wire::Done>> splits;
  const auto write_all_rows = [&] {
    for (size_t row = 0; row < rows; ++row) {
      for (latest[row].clear(); latest[row].size() < 500;) latest[row] += bytes_of(random());
      writer.put(key(row), "f", "q", latest[row]);
      if (by_hand && row % 150 == 149 && splits.size() < 6)
        splits.push_back(store().connection().send(wire::SplitTable{"t", key(50 * (splits.size() + 1))}));
    }
    return table.describe().regions.size() > (by_hand ? 6 : 2);
  };
  ASSERT_TRUE(eventually(write_all_rows));
  write_all_rows();
  writer.flush();
  for (Pending<wire::Done>& split : splits) split.wait();
  for (size_t row = 0; row < rows; ++row) ASSERT_TRUE(values(table.get(key(row))) == latest[row]) << row;
  EXPECT_THAT(store().check(), testing::IsEmpty());
}

TEST_F(Library, ASlowScanReadsOneSnapshot) {
  client::Table table = open();
  fill(table, 'a');
  table.flush();
  table.put(key(big_rows), "f", "q", "unflushed");
  client::Scanner scanner = table.scan();
  fill(table, 'b');
  table.remove(key(big_rows));
  table.compact();
  table.split();
  table.truncate();
  table.compact();
  EXPECT_TRUE(tally(scanner) == (std::map<std::string, size_t>{{big('a'), big_rows}, {"unflushed", 1}}));
  EXPECT_EQ(table.count(), 0);
}

TEST_F(Library, AVanishedReadersFilesAreFreed) {
  client::Table table = open();
  fill(table, 'a');
  table.flush();
  Process reader("/bin/sh", {"-c", "\"$0\" scan t | { head -c 1 >&2; sleep 600; }", command_program});
  ASSERT_TRUE(reader.eventually_says("0"));
  table.truncate();
  table.compact();
  EXPECT_EQ(segment_files(), 1);
  reader.signal_group(SIGKILL);
  EXPECT_TRUE(eventually([] { return segment_files() == 0; }));
}

TEST_F(Library, KeepsToTheStatedLimits) {
  client::Table table = open();
  const std::string longest(max_row_bytes, 'r');
  table.put(longest, "f", "q", "v");
  EXPECT_EQ(values(table.get(longest)), "v");
  EXPECT_THAT(error_of([&] { table.put(longest + 'r', "f", "q", "v"); }), HasSubstr("1 to 32767 bytes"));

  const std::string largest(max_cell_bytes - 3, 'v');
  table.put("r", "f", "q", largest);
  EXPECT_THAT(error_of([&] { table.put("r", "f", "q", largest + 'v'); }), HasSubstr("limit of 10485760"));
  EXPECT_THAT(error_of([&] { table.append("r", "f", "q", "v"); }), HasSubstr("limit of 10485760"));
  EXPECT_THAT(error_of([&] { table.write(std::vector(7, client::one_put("r", "f", "q", largest))).wait(); }),
              HasSubstr("limit of 67108864"));
  EXPECT_TRUE(values(table.get("r")) == largest);

  table.put("s", "f", "q", largest.substr(100));
  const RowOperation appends{.row = "s",
                             .updates = std::vector(7, Update{UpdateKind::append, "f", "q", 0, "v"})};
  EXPECT_THAT(error_of([&] { table.apply(appends); }), HasSubstr("would write more than 67108864 bytes"));
  EXPECT_EQ(values(table.get("s")).size(), largest.size() - 100);
  table.remove("s");

  const auto count_nested = [&](size_t depth) {
    return table.count({.filters = {std::string(depth, '(') + "KeyOnlyFilter()" + std::string(depth, ')')}});
  };
  EXPECT_EQ(count_nested(64), 2);
  EXPECT_THAT(error_of([&] { count_nested(65); }), HasSubstr("more than 64 levels"));
}

}  // namespace
}  // namespace rowmill::test
