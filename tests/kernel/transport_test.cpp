#include "kernel/wire/transport.hpp"

#include <gtest/gtest.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <semaphore>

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

// What a transport's handlers have heard: each frame's type, or "lost".
class Ear {
 public:
  Transport::Handlers handlers() {
    return {[this](const Peer& peer, const Frame& frame) {
              if (!frame.is<Probe>()) note(peer, frame.type());
            },
            [this](const Peer& peer) { note(peer, "lost"); }};
  }

  std::pair<Peer, std::string> next() {
    std::unique_lock lock(mutex_);
    if (!arrived_.wait_for(lock, std::chrono::minutes(1), [&] { return !heard_.empty(); })) return {};
    auto first = std::move(heard_.front());
    heard_.pop_front();
    return first;
  }

 private:
  void note(const Peer& peer, std::string_view what) {
    const std::lock_guard lock(mutex_);
    heard_.emplace_back(peer, what);
    arrived_.notify_one();
  }

  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<std::pair<Peer, std::string>> heard_;
};

class SecureTransport : public testing::Test {
 protected:
  SecureTransport() {
    endpoint = server->listen_securely(
        "tcp://localhost:*", own, [this](const std::string& key) { return key == guest.public_key; },
        SIZE_MAX, 10'000);
    server->start(at_server.handlers());
    client.start(at_client.handlers());
  }

  Peer greet(const KeyPair& keys, const std::string& server_key) {
    Peer peer = client.connect_securely(endpoint, keys, server_key);
    client.send(peer, encode(1, Hello{}));
    return peer;
  }
  static std::pair<Peer, std::string> lost(const Peer& peer) { return {peer, "lost"}; }

  KeyPair own = KeyPair::generate();
  KeyPair guest = KeyPair::generate();
  Ear at_server;
  Ear at_client;
  std::optional<Transport> server{std::in_place};
  Transport client;
  std::string endpoint;
};

TEST_F(SecureTransport, NamesTheSendersKeyAndNoticesAHangUp) {
  const Peer dialled = greet(guest, own.public_key);
  const auto [caller, type] = at_server.next();
  EXPECT_EQ(type, "hello");
  EXPECT_EQ(public_key_of(caller), guest.public_key);
  server->send(caller, encode(1, Done{}));
  EXPECT_EQ(at_client.next(), std::pair(dialled, std::string("done")));
  client.hang_up(dialled);
  EXPECT_EQ(at_server.next(), lost(caller));
}

TEST_F(SecureTransport, LosesAPeerThatIsRefusedBreaksOrIsNotThere) {
  Peer peer = greet(KeyPair::generate(), own.public_key);
  EXPECT_EQ(at_client.next(), lost(peer));
  peer = greet(guest, guest.public_key);
  EXPECT_EQ(at_client.next(), lost(peer));
  peer = client.connect_securely(endpoint, guest, own.public_key);
  client.send(peer, encode(1, DescribeTable{std::string(20'000, 't')}));
  EXPECT_EQ(at_client.next(), lost(peer));

  peer = greet(guest, own.public_key);
  EXPECT_EQ(at_server.next().second, "hello") << "nothing came through before";
  server.reset();
  EXPECT_EQ(at_client.next(), lost(peer));
  peer = greet(guest, own.public_key);
  EXPECT_EQ(at_client.next(), lost(peer));
}

TEST(Transport, ShowsThatItIsAliveWhileItReadsNoMore) {
  const KeyPair keys = KeyPair::generate();
  std::vector<Frame> held;
  std::counting_semaphore<> probes(0);
  Transport server;
  const std::string endpoint =
      server.listen_securely("tcp://127.0.0.1:*", keys, [](const std::string& /*key*/) { return true; }, 1);
  server.start({[&](const Peer& /*peer*/, Frame frame) { held.push_back(std::move(frame)); }});
  Transport client;
  client.start(
      {[&](const Peer& /*peer*/, const Frame& frame) { probes.release(frame.is<Probe>() ? 1 : 0); }});
  client.send(client.connect_securely(endpoint, keys, keys.public_key), encode(1, Hello{}));
  EXPECT_TRUE(probes.try_acquire_for(std::chrono::minutes(1)));
}

}  // namespace
}  // namespace rowmill::wire
