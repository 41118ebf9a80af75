#include "client/library/connection.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <thread>

#include "client/library/client.hpp"
#include "kernel/wire/socket.hpp"
#include "tests/support/scratch.hpp"

namespace rowmill::client {
namespace {

using test::error_of;
using testing::ElementsAre;
using testing::HasSubstr;

// The test plays the daemon.
class ConnectionTest : public testing::Test {
 protected:
  ConnectionTest() : daemon_(wire::make_socket(context_, zmq::socket_type::router)) {
    wire::StoreFolder::create(scratch_.path());
    const std::string endpoint = folder_.emplace(scratch_.path()).endpoint();
    daemon_.set(zmq::sockopt::rcvtimeo, 60'000);
    daemon_.set(zmq::sockopt::linger, 60'000);
    daemon_.bind(endpoint);
    connection_.emplace(endpoint);
  }

  Connection& connection() { return *connection_; }

  wire::Frame next_request() {
    zmq::message_t frame;
    if (!daemon_.recv(caller_) || !daemon_.recv(frame)) throw Error(ErrorCode::failed, "no request came");
    return wire::Frame(wire::from_zmq(std::move(frame)));
  }

  template <class Message>
  void answer(uint64_t id, const Message& message) {
    daemon_.send(zmq::buffer(caller_.to_string_view()), zmq::send_flags::sndmore);
    daemon_.send(wire::to_zmq(wire::encode(id, message)), zmq::send_flags::none);
  }

  // Returns once all that it was to send has left.
  void end_daemon() {
    daemon_.close();
    context_.close();
  }

 private:
  test::ScratchFolder scratch_;
  std::optional<wire::StoreFolder> folder_;
  zmq::context_t context_;
  zmq::socket_t daemon_;
  zmq::message_t caller_;
  std::optional<Connection> connection_;
};

TEST_F(ConnectionTest, MatchesRepliesInAnyOrderAndIgnoresStrays) {
  auto first = connection().send(wire::CountRows{"a"});
  connection().send(wire::CountRows{"discarded"});
  auto third = connection().send(wire::CountRows{"c"});
  const uint64_t ids[] = {next_request().id(), next_request().id(), next_request().id()};
  answer(0, wire::Probe{});
  answer(ids[2], wire::RowCount{3});
  answer(ids[1], wire::RowCount{2});
  answer(ids[0], wire::RowCount{1});
  EXPECT_EQ(first.wait().rows, 1);
  EXPECT_EQ(third.wait().rows, 3);
  EXPECT_THAT(error_of([&] { third.wait(); }), HasSubstr("taken already"));
}

TEST_F(ConnectionTest, HandsProgressToItsRequest) {
  std::vector<std::string> heard;
  const auto listen = [&](const wire::Frame& frame) { heard.emplace_back(frame.type()); };
  auto flush = connection().send(wire::FlushTable{"t"}, listen);
  auto job = connection().send(wire::RunJob{}, listen);
  const uint64_t flush_id = next_request().id();
  const uint64_t job_id = next_request().id();
  answer(flush_id, wire::WorkProgress{1, 2});
  answer(job_id, wire::JobStatus{.state = wire::JobState::committing});
  answer(job_id, wire::JobStatus{.state = wire::JobState::killed});
  EXPECT_EQ(job.wait().state, wire::JobState::killed);
  EXPECT_THAT(heard, ElementsAre("work_progress", "job"));
}

TEST_F(ConnectionTest, ThrowsAFailureWithItsCode) {
  auto pending = connection().send(wire::DropTable{"t"});
  answer(next_request().id(), wire::Failure{ErrorCode::conflict, "disable it first"});
  EXPECT_THAT([&] { pending.wait(); },
              testing::Throws<Error>(testing::Property(&Error::code, ErrorCode::conflict)));
}

TEST_F(ConnectionTest, AnUnreadableFrameFailsEveryRequestInFlight) {
  auto first = connection().send(wire::ListTables{});
  auto second = connection().send(wire::ListTables{});
  next_request();
  answer(0, wire::Failure{ErrorCode::invalid, "malformed message"});
  EXPECT_EQ(error_of([&] { second.wait(); }), "malformed message");
  EXPECT_EQ(error_of([&] { first.wait(); }), "malformed message");
}

TEST_F(ConnectionTest, RefusesAnOversizedRequestUnsent) {
  const wire::DescribeTable oversized{std::string(wire::max_request_bytes, 't')};
  EXPECT_THAT(error_of([&] { connection().send(oversized); }), HasSubstr("over the limit"));
  connection().send(wire::ListTables{});
  EXPECT_EQ(next_request().type(), "list");
}

TEST_F(ConnectionTest, RefusesAPageOfAnotherShape) {
  auto pending = connection().send(wire::Scan{});
  std::vector<ColumnBuilder> columns(1);
  columns[0].add("lone");
  answer(next_request().id(), wire::Page{Batch::of(std::move(columns))});
  EXPECT_THAT(error_of([&] { pending.wait(); }), HasSubstr("not a page"));
}

TEST_F(ConnectionTest, DeliversTheLastWordsOfADaemonThenFails) {
  auto answered = connection().send(wire::CountRows{});
  auto unanswered = connection().send(wire::CountRows{});
  const uint64_t id = next_request().id();
  next_request();
  answer(id, wire::RowCount{7});
  end_daemon();
  EXPECT_THAT(error_of([&] { unanswered.wait(); }), HasSubstr("went away"));
  EXPECT_EQ(answered.wait().rows, 7);
  EXPECT_THAT(error_of([&] { connection().send(wire::ListTables{}); }), HasSubstr("went away"));
}

TEST_F(ConnectionTest, AScannerAsksAheadSkipsEmptyPagesAndCloses) {
  CellPageBuilder cells;
  cells.add({"row", "f", "q", 1, "value"});
  std::vector<std::string> requests;
  std::jthread daemon([&] {
    const auto next = [&] {
      const wire::Frame request = next_request();
      requests.emplace_back(request.type());
      return request.id();
    };
    answer(next(), wire::Page{CellPageBuilder().finish(), 4});
    answer(next(), wire::Page{std::move(cells).finish(), 4});
    next();
    next();
  });
  const Batch page = Table(connection(), "t").scan().next_page().value();
  daemon.join();
  EXPECT_EQ(page_cell(page, 0).value, "value");
  EXPECT_THAT(requests, ElementsAre("scan", "next_page", "next_page", "close_scan"));
}

}  // namespace
}  // namespace rowmill::client
