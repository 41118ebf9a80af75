#include "kernel/wire/transport.hpp"

#include <gtest/gtest.h>

#include <condition_variable>
#include <deque>
#include <mutex>

#include "kernel/wire/messages.hpp"
#include "tests/support/scratch.hpp"

namespace rowmill::wire {
namespace {

TEST(Transport, ReadsNoMoreWhileTooMuchIsHeldAndKeepsTheOrder) {
  const test::ScratchFolder scratch;
  const std::string endpoint = "ipc://" + (scratch.path() / "socket").string();
  std::mutex mutex;
  std::condition_variable arrived;
  std::deque<Frame> held;
  size_t most_held = 0;

  Transport server;
  server.listen(endpoint, 2500);
  server.start({[&](const Peer& /*peer*/, Frame frame) {
    const std::lock_guard lock(mutex);
    held.push_back(std::move(frame));
    most_held = std::max(most_held, held.size());
    arrived.notify_one();
  }});
  Transport client;
  const Peer peer = client.connect(endpoint);
  client.start({[](const Peer& /*peer*/, const Frame& /*frame*/) {}});
  constexpr uint64_t frames = 1000;
  for (uint64_t id = 0; id < frames; ++id)
    client.send(peer, encode(id, DescribeTable{std::string(1000, 't')}));

  std::unique_lock lock(mutex);
  for (uint64_t id = 0; id < frames; ++id) {
    ASSERT_TRUE(arrived.wait_for(lock, std::chrono::minutes(1),
                                 [&] { return held.size() >= std::min<size_t>(3, frames - id); }));
    ASSERT_EQ(held.front().id(), id);
    held.pop_front();
  }
  EXPECT_EQ(most_held, 3U);
}

}  // namespace
}  // namespace rowmill::wire
