#include "kernel/coordinator/etcd.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>

#include <condition_variable>
#include <csignal>
#include <future>
#include <random>
#include <rowmill/error.hpp>
#include <thread>

#include "kernel/base/process.hpp"
#include "tests/support/scratch.hpp"

namespace rowmill {
namespace {

using namespace std::chrono_literals;
using Entries = Coordinator::Entries;
using test::error_of;
using testing::HasSubstr;

// Real members, on a loopback address of their own.
class EtcdTest : public testing::Test {
 protected:
  void TearDown() override {
    for (const pid_t member : members_) {
      ::kill(member, SIGKILL);
      ::waitpid(member, nullptr, 0);
    }
  }

  std::string url(std::string_view scheme, int port) const {
    return fmt::format("{}://{}:{}", scheme, host_, port);
  }

  void start(int count, std::string_view scheme = "http", std::string_view options = "") {
    std::vector<std::string> peers;
    peers.reserve(count);
    for (int i = 0; i < count; ++i) peers.push_back(fmt::format("m{}={}", i, url("http", 23800 + i)));
    for (int i = 0; i < count; ++i) {
      settings_.endpoints.push_back(url(scheme, 23790 + i));
      members_.push_back(spawn(fmt::format(
          "exec setpriv --pdeathsig KILL etcd --name m{0} --listen-client-urls {1} --advertise-client-urls "
          "{1} "
          "--listen-peer-urls {2} --initial-advertise-peer-urls {2} --initial-cluster {3} {4}",
          i, settings_.endpoints.back(), url("http", 23800 + i), fmt::join(peers, ","), options)));
    }
    Etcd etcd(settings_);
    eventually([&] { etcd.revision(); });
  }

  pid_t spawn(std::string_view script) const {
    return launch({"/bin/sh", {"-ec", fmt::format("cd '{}'; {}", folder_.path().string(), script)}});
  }

  void run(std::string_view script) const {
    int status = 0;
    ::waitpid(spawn(script), &status, 0);
    ASSERT_EQ(status, 0) << script;
  }

  // Its threads may answer one more request before the signal has reached them all.
  void pause(size_t member) {
    ::kill(members_[member], SIGSTOP);
    ASSERT_EQ(::waitpid(members_[member], nullptr, WUNTRACED), members_[member]);
  }

  static void eventually(const std::function<void()>& work) {
    for (int tries = 0; tries < 10; ++tries) {
      if (error_of(work) == "no error") return;
    }
    work();
  }

  test::ScratchFolder folder_;
  std::random_device random_;
  std::string host_ = fmt::format("127.{}.{}.1", 1 + random_() % 250, random_() % 250);
  EtcdSettings settings_;
  std::vector<pid_t> members_;
};

class Follower {
 public:
  explicit Follower(Etcd& etcd)
      : thread_([this, &etcd](const std::stop_token& stop) {
          etcd.follow([this](const Etcd::Update& update) { take_in(update); }, stop);
        }) {}

  bool comes_to(const Etcd::Update& wanted) {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(
        lock, 30s, [&] { return state_.revision == wanted.revision && state_.entries == wanted.entries; });
  }

 private:
  void take_in(const Etcd::Update& update) {
    const std::scoped_lock lock(mutex_);
    EXPECT_GE(update.revision, state_.revision);
    state_.revision = update.revision;
    if (update.is_whole) state_.entries.clear();
    for (const auto& [key, value] : update.entries) state_.entries[key] = value;
    std::erase_if(state_.entries, [](const auto& entry) { return !entry.second; });
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  Etcd::Update state_;
  std::jthread thread_;
};

TEST_F(EtcdTest, SwapsUnderItsPrefixAndEndsKeysWithTheirLease) {
  start(1);
  Etcd etcd(settings_);
  settings_.prefix = "rowmill0";  // the first key beyond ours
  Etcd neighbour(settings_);
  Follower follower(etcd);
  neighbour.transact({}, {{"", "theirs"}});
  EXPECT_EQ(etcd.revision(), 0);

  const Entries first = {{"empty", ""}, {std::string("\0\xFF", 2), std::string("\xFE\0", 2)}};
  const auto revision = etcd.transact({{"empty", std::nullopt}}, first);
  neighbour.transact({}, {{"more", "theirs"}});
  EXPECT_FALSE(etcd.transact({{"empty", std::nullopt}}, {{"lost", "1"}}));
  EXPECT_FALSE(etcd.transact({{"absent", ""}}, {{"lost", "1"}}));
  EXPECT_EQ(etcd.revision(), revision);
  EXPECT_EQ(etcd.read().entries, first);
  EXPECT_TRUE(follower.comes_to({revision.value_or(0), true, first}));

  const Etcd::Lease lease = etcd.grant(60s);
  const auto leased = etcd.transact(first, {{"up", "1"}, {"empty", std::nullopt}}, lease);
  EXPECT_TRUE(etcd.renew(lease));
  EXPECT_TRUE(follower.comes_to(etcd.read()));
  etcd.revoke(lease);
  etcd.revoke(lease);
  EXPECT_FALSE(etcd.renew(lease));
  EXPECT_THAT(error_of([&] { etcd.transact({}, {{"up", "2"}}, lease); }), HasSubstr("lease not found"));
  EXPECT_TRUE(follower.comes_to({leased.value_or(0), true, {*first.begin()}}));

  // More than gRPC's usual 4 MiB in all, and the most keys that a transaction takes.
  for (int batch = 0; batch < 5; ++batch) {
    Entries absent;
    Entries large;
    for (size_t i = 0; i < Etcd::max_keys_per_transaction; ++i) {
      absent[fmt::format("{}/{}", batch, i)] = std::nullopt;
      large[fmt::format("{}/{}", batch, i)] = std::string(8000, 'x');
    }
    ASSERT_TRUE(etcd.transact(absent, large));
  }
  EXPECT_EQ(etcd.read().entries.size(), 1 + 5 * Etcd::max_keys_per_transaction);
  EXPECT_TRUE(follower.comes_to(etcd.read()));
  EXPECT_THAT(error_of([&] { etcd.transact({}, {{"huge", std::string(1'800'000, 'x')}}); }),
              HasSubstr("too large"));
}

TEST_F(EtcdTest, OutlastsAPausedMemberCompactionAndLossOfQuorum) {
  start(3);
  Etcd etcd(settings_);
  Etcd followed(settings_);
  Follower follower(followed);
  for (size_t paused = 0; paused < 2; ++paused) {
    ASSERT_TRUE(follower.comes_to(etcd.read()));
    pause(paused);
    eventually([&] { etcd.transact({}, {{"paused", std::to_string(paused)}}); });
    eventually([&] { etcd.transact({}, {{"later", std::to_string(paused)}}); });
    run(fmt::format("ETCDCTL_API=3 etcdctl --endpoints {} compact {}", settings_.endpoints[2],
                    etcd.revision()));
    EXPECT_TRUE(follower.comes_to(etcd.read()));
    ::kill(members_[paused], SIGCONT);
  }

  pause(0);
  pause(1);
  EXPECT_THAT(error_of([&] { etcd.revision(); }), HasSubstr("has no quorum"));
  EXPECT_THAT(error_of([&] { etcd.transact({}, {{"refused", ""}}); }), HasSubstr("has no quorum"));
  auto waiting = std::async([&] { return error_of([&] { etcd.revision(); }); });
  etcd.close();
  EXPECT_THAT(waiting.get(), HasSubstr("closed"));

  ::kill(members_[1], SIGCONT);
  eventually([&] { followed.transact({}, {{"later", std::nullopt}}); });
  EXPECT_TRUE(follower.comes_to({followed.revision(), true, {{"paused", "1"}}}));
}

TEST_F(EtcdTest, UsesCertificatesAndRenewsItsToken) {
  // With users enabled, etcd's gateway refuses a client's certificate that has a common name.
  const std::string make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
  run(fmt::format(
      "{0} -subj /O=ca -keyout ca.key -out ca.pem; {0} -subj /O=other -keyout other.key -out other.pem;"
      "{0} -subj /O=own -keyout own.key -out own.pem -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:{1}",
      make, host_));
  settings_.ca_file = folder_.path() / "ca.pem";
  settings_.certificate_file = folder_.path() / "own.pem";
  settings_.key_file = folder_.path() / "own.key";
  start(1, "https",
        "--cert-file own.pem --key-file own.key --trusted-ca-file ca.pem --client-cert-auth --bcrypt-cost 4");
  const auto control = [&](std::string_view commands) {
    run(
        fmt::format("c() {{ ETCDCTL_API=3 etcdctl --endpoints {} --cacert ca.pem --cert own.pem --key "
                    "own.key \"$@\"; }}; {}",
                    settings_.endpoints[0], commands));
  };
  control(
      "c user add root:top; c user add mill:secret; c role add mill; c user grant-role mill mill;"
      "c role grant-permission mill --prefix readwrite rowmill/; c auth enable");
  const auto refusal = [](const EtcdSettings& settings) {
    return std::async([settings] { return error_of([&] { Etcd(settings).revision(); }); });
  };
  EXPECT_THAT(refusal(settings_).get(), HasSubstr("etcd refused"));

  settings_.user = "mill";
  settings_.password_file = folder_.write("password", "secret\n");
  Etcd etcd(settings_);
  Follower follower(etcd);
  EXPECT_TRUE(etcd.transact({}, {{"a", "1"}}, etcd.grant(60s)));
  control("echo secret | c --user root:top user passwd mill --interactive=false");  // which voids its tokens
  EXPECT_TRUE(etcd.transact({{"a", "1"}}, {{"a", "2"}}));
  EXPECT_TRUE(follower.comes_to({etcd.revision(), true, {{"a", "2"}}}));

  EtcdSettings distrustful = settings_;
  distrustful.ca_file = folder_.path() / "other.pem";
  EtcdSettings unknown = settings_;
  unknown.certificate_file = unknown.key_file = "";
  auto distrust = refusal(distrustful);
  EXPECT_THAT(refusal(unknown).get(), HasSubstr("out of reach"));
  EXPECT_THAT(distrust.get(), HasSubstr("certificate"));
  settings_.password_file = folder_.write("wrong", "guess");
  EXPECT_THAT(refusal(settings_).get(), HasSubstr("cannot log in as 'mill'"));
}

}  // namespace
}  // namespace rowmill
