// How commands and the library reach a daemon, and what either does when the other misbehaves.
#include <fcntl.h>
#include <fmt/format.h>

#include <array>
#include <csignal>
#include <filesystem>

#include "client/library/client.hpp"
#include "kernel/wire/socket.hpp"
#include "tests/e2e/harness.hpp"

namespace rowmill::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class Daemon : public CommandTest {
 protected:
  static constexpr int wide_cells = 40;
  static inline const std::string wide_value = std::string(100'000, 'v');

  // Table t has the row "wide", which fills several pages, and the row "z".
  static void make_wide_table() {
    wire::StoreFolder::create(store_folder);
    client::Client client(store_folder);
    client::Table table = client.table("t");
    table.create({{{.name = "f"}}});
    RowMutations wide{"wide"};
    for (int cell = 0; cell < wide_cells; ++cell) {
      wide.mutations.push_back({.family = "f", .qualifier = fmt::format("{:02}", cell), .value = wide_value});
    }
    table.write({wide}).wait();
    table.put("z", "f", "q", "last");
  }
};

TEST_F(Daemon, EndsWithTheLastCommand) {
  ok({"create", "t", "f"});
  EXPECT_TRUE(store_is_free());
  fails(1, {"scan", "unknown"});
  EXPECT_TRUE(store_is_free());

  std::optional<client::Client> client(std::in_place, store_folder);
  const auto daemon = static_cast<pid_t>(client->status().pid);
  EXPECT_THAT(ok({"status"}), HasSubstr(fmt::format("pid\t{}\non_demand\ttrue", daemon)));
  EXPECT_FALSE(store_is_free());
  client.reset();
  EXPECT_TRUE(store_is_free());
}

TEST_F(Daemon, ServesManyCommandsAtOnceFromTheFirst) {
  const Outcome outcome = shell(R"(
      for n in 1 2 3 4 5 6 7 8; do
        { rowmill create t$n f && rowmill put t$n r f:q=$n && rowmill get t$n r || echo failed; } &
      done | cut -f 3 | sort | xargs)");
  EXPECT_EQ(outcome.out, "1 2 3 4 5 6 7 8\n") << outcome.err;
  EXPECT_TRUE(store_is_free());
}

TEST_F(Daemon, ServesAVeryLongPath) {
  const std::string part(200, 'd');
  const std::string folder = fmt::format("{0}/{0} [x]/{0}", part);
  EXPECT_EQ(
      shell(fmt::format("echo a b a | rowmill --data '{0}' run wordcount --input text:- --output table:t "
                        "&& rowmill --data '{0}' count t",
                        folder))
          .out,
      "2\n");
}

TEST_F(Daemon, KeepsItsSocketFromOtherUsers) {
  ASSERT_EQ(shell("umask 0; mkdir rowmill-data; rowmill create t f").status, 0);
  serve();
  ASSERT_TRUE(fs::is_socket(store_folder / "run/daemon.sock"));
  EXPECT_EQ(fs::status(store_folder / "run").permissions(), fs::perms::owner_all);
}

TEST_F(Daemon, SaysWhyItCannotStart) {
  ok({"create", "t", "f"});
  fs::remove_all(store_folder / "catalog");
  write(store_folder / "catalog", "not a catalog");
  EXPECT_THAT(fails(1, {"list"}), testing::ContainsRegex("cannot open the store in .*catalog"));
}

TEST_F(Daemon, ServeWaitsForAnOnDemandDaemon) {
  wire::StoreFolder::create(store_folder);
  std::optional<client::Client> client(std::in_place, store_folder);
  Process server = start({"serve"});
  ASSERT_TRUE(server.eventually_says("waiting"));
  client->table("t").create({{{.name = "f"}}});
  EXPECT_THAT(server.errors(), testing::Not(HasSubstr("ready")));
  client.reset();
  EXPECT_THAT(ok({"status"}), HasSubstr("on_demand\tfalse"));
  EXPECT_EQ(ok({"list"}), "t\n");
}

TEST_F(Daemon, RefusesASecondServe) {
  serve();
  EXPECT_THAT(fails(1, {"serve"}), HasSubstr("already serves"));
  ok({"status"});
}

TEST_F(Daemon, TakesItsFolderFromTheConfiguration) {
  write("rowmill.toml", "data = 'configured'\n");
  serve({"--config", "rowmill.toml"});
  EXPECT_THAT(ok({"status", "--data", "configured"}), HasSubstr("on_demand\tfalse"));
  stop_serving(SIGTERM);
  serve({"--config", "rowmill.toml", "--data", "flagged"});
  EXPECT_THAT(ok({"status", "--data", "flagged"}), HasSubstr("on_demand\tfalse"));
  EXPECT_FALSE(fs::exists(store_folder));
}

class DaemonEndedBy : public Daemon, public testing::WithParamInterface<int> {};
INSTANTIATE_TEST_SUITE_P(Signals, DaemonEndedBy, testing::Values(SIGKILL, SIGTERM));

TEST_P(DaemonEndedBy, KeepsAcknowledgedWrites) {
  constexpr size_t acknowledged = 100;
  serve();
  client::Client client(store_folder);
  client::Table table = client.table("t");
  table.create({{{.name = "f"}}}, {"0050"});
  std::vector<client::Pending<wire::Done>> writes;
  writes.reserve(3 * acknowledged);
  for (size_t row = 0; row < 3 * acknowledged; ++row) {
    writes.push_back(table.write({{fmt::format("{:04}", row), {{.family = "f", .value = "v"}}}}));
  }
  for (size_t row = 0; row < acknowledged; ++row) writes[row].wait();

  EXPECT_EQ(stop_serving(GetParam()).status, GetParam() == SIGTERM ? 0 : 128 + SIGKILL);
  EXPECT_EQ(ok({"count", "t", "--stop", "0100"}), "100\n");
  for (size_t row = acknowledged; row < writes.size(); ++row) writes[row].wait();
  EXPECT_EQ(table.count(), writes.size());
}

TEST_F(Daemon, ReturnsRowsLargerThanAPage) {
  serve();
  make_wide_table();
  std::string expected;
  for (int cell = 0; cell < wide_cells; ++cell)
    expected += fmt::format("wide\tf:{:02}\t{}\n", cell, wide_value);
  EXPECT_TRUE(ok({"scan", "t", "--limit", "1"}) == expected);
  EXPECT_TRUE(ok({"scan", "t", "--reverse"}) == "z\tf:q\tlast\n" + expected);
  EXPECT_EQ(shell("rowmill scan t --format jsonl | cut -c 1-12").out, "{\"row\":\"wide\n{\"row\":\"z\",\"\n");

  client::Client client(store_folder);
  client::Table table = client.table("t");
  EXPECT_EQ(table.get("wide").size(), wide_cells);
  table.scan().next_page();
  EXPECT_EQ(table.get("z").at(0).value, "last");
}

TEST_F(Daemon, EndsAfterAReaderThatLeavesEarly) {
  make_wide_table();
  const Outcome outcome = shell("rowmill scan t | head -c 4");
  EXPECT_EQ(outcome.out, "wide");
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(store_is_free());
}

TEST_F(Daemon, EndsAfterAClientIsKilledMidScan) {
  make_wide_table();
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe2(ends.data(), O_CLOEXEC), 0);
  const Descriptor reader(ends[0]);
  Process scan = start({"scan", "t"}, Descriptor(ends[1]).get());
  char first = 0;
  ASSERT_EQ(::read(reader.get(), &first, 1), 1);
  EXPECT_FALSE(store_is_free());
  scan.signal(SIGKILL);
  EXPECT_TRUE(eventually(store_is_free));
  EXPECT_EQ(ok({"count", "t"}), "2\n");
}

TEST_F(Daemon, AnswersMalformedFramesAndStaysUp) {
  serve();
  const wire::StoreFolder folder(store_folder);
  zmq::context_t context;
  zmq::socket_t socket = wire::make_socket(context, zmq::socket_type::dealer);
  socket.set(zmq::sockopt::rcvtimeo, 60'000);
  socket.connect(folder.endpoint());
  const std::string whole(wire::encode(1, wire::DescribeTable{"t"}).view());
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "malformed"},
      {whole.substr(0, whole.size() - 1), "malformed"},
      {whole + whole, "malformed"},
      {"\xDD\xFF\xFF\xFF\xFF", "malformed"},  // an array that claims four billion elements
      {"\x94\x63\x01\xA4list\x80", "protocol version 99"},
      {"\x94\x01\x01\xA4what\x80", "unknown type"},
      {"\x94\x01\x01\xA4scan\x07", "malformed scan"},
      {std::string(wire::encode(1, wire::NextPage{5}).view()), "session"},
  };
  for (const auto& [bytes, reason] : cases) {
    socket.send(zmq::buffer(bytes));
    zmq::message_t reply;
    ASSERT_TRUE(socket.recv(reply)) << reason;
    EXPECT_THAT(wire::Frame(wire::from_zmq(std::move(reply))).as<wire::Failure>().message, HasSubstr(reason));
  }
  EXPECT_THAT(ok({"status"}), HasSubstr("on_demand\tfalse"));
}

}  // namespace
}  // namespace rowmill::test
