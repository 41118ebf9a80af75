#include "actors/cluster/membership.hpp"

#include <unistd.h>

#include "actors/cluster/identity.hpp"
#include "actors/daemon/log.hpp"
#include "storage/attempt.hpp"

namespace rowmill::cluster {

namespace {

using namespace std::chrono_literals;

constexpr std::chrono::seconds lease_life{3};
constexpr auto renewal_interval = 400ms;
constexpr auto trouble_after = 2s;

}  // namespace

Membership::Membership(Etcd& etcd, Mirror& mirror, NodeId self, std::string address, Presence presence)
    : etcd_(etcd),
      mirror_(mirror),
      self_(self),
      address_(std::move(address)),
      presence_(std::move(presence)),
      routine_(renewal_interval, [this] { renew(); }) {}

void Membership::join() {
  lease_ = etcd_.grant(lease_life);
  publish();
  mirror_.await(published_at_);
  renewed_at_ = Clock::now();
  routine_.start();
}

void Membership::announce_leaving() {
  const std::lock_guard lock(publishing_);
  presence_.leaving = true;
  publish();
}

void Membership::leave() {
  routine_.stop();
  if (lease_ != 0 && !trouble()) storage::attempt([&] { etcd_.revoke(std::exchange(lease_, 0)); });
}

std::optional<Error> Membership::trouble() const {
  if (Clock::now() - renewed_at_.load() < trouble_after) return std::nullopt;
  const std::lock_guard lock(mutex_);
  return Error(ErrorCode::unavailable,
               "this node is out of touch with etcd" + (failure_.empty() ? "" : ": " + failure_));
}

void Membership::renew() {
  const std::optional<Error> failure = storage::attempt([&] {
    const std::lock_guard lock(publishing_);
    const Clock::time_point sent = Clock::now();
    const bool is_alive = etcd_.renew(lease_);
    const ViewPtr view = mirror_.view();
    const bool is_current = view->revision >= published_at_;
    if (is_current && view->is_up(self_) && !view->is_up(self_, presence_.incarnation)) {
      actors::log_warning(
          "another daemon runs on a copy of this node's folder, so this one ends; give each node its own");
      ::_exit(1);
    }
    if (!is_alive || published_at_ == 0 || (is_current && !view->is_up(self_))) {
      if (published_at_ != 0) actors::log_warning("this node's lease in etcd has ended, so it joins again");
      published_at_ = 0;
      if (!is_alive) lease_ = etcd_.grant(lease_life);
      publish();
    }
    if (is_current) renewed_at_ = sent;
  });
  const std::lock_guard lock(mutex_);
  failure_ = failure ? failure->what() : "";
  if (failure) throw failure->within("cannot renew this node's lease");
}

// The master may remove the member until this node is up, which the second step notices.
void Membership::publish() {
  const std::string key = key_of("member", self_);
  while (true) {
    const ViewPtr view = mirror_.view();
    Member member = view->members.contains(self_) ? view->members.at(self_) : Member();
    member.address = address_;
    if (!presence_.leaving) presence_.since = view->revision;
    Coordinator::Entries expected{{std::string(cluster_key), view->stored(cluster_key)},
                                  {key, view->stored(key)}};
    if (expected[key] == value_of(member) || etcd_.transact(expected, {{key, value_of(member)}})) {
      expected[key] = value_of(member);
      if (const auto revision =
              etcd_.transact(expected, {{key_of("up", self_), value_of(presence_)}}, lease_)) {
        published_at_ = *revision;
        return;
      }
    }
    if (mirror_.refresh() == view) throw Error(ErrorCode::unavailable, "etcd has lost this cluster's keys");
  }
}

}  // namespace rowmill::cluster
