#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>

#include "kernel/coordinator/coordinator.hpp"
#include "kernel/coordinator/etcd_settings.hpp"

namespace rowmill {

// The keys under one prefix of an etcd, through its JSON gateway. Keys are given and returned without the
// prefix. Any thread may call, and calls do not wait for each other. A call tries the members in turn, for a
// few seconds at most, and then throws `unavailable` with the reason. Wrong credentials are `denied`.
class Etcd {
 public:
  // Of the last transaction under the prefix, whatever else etcd holds. It never falls, and the end of a
  // lease does not raise it.
  using Revision = uint64_t;
  using Lease = int64_t;

  struct Update {
    Revision revision = 0;
    bool is_whole = false;  // it has every key, and not just those that changed
    Coordinator::Entries entries;
  };

  // For `expected` and for `changes`, each. etcd takes 128.
  static constexpr size_t max_keys_per_transaction = 120;

  explicit Etcd(EtcdSettings settings);
  ~Etcd();

  // Both are linearizable.
  Update read();
  Revision revision();

  // As Coordinator::swap. Returns nothing if an expected value differed, and throws `uncertain` if the
  // request may have been carried out. A member that was paused may then still carry it out, after later
  // calls, if `expected` holds by then. Keys that it puts end with `lease`, if one is given; it throws
  // `not_found` if that has ended.
  std::optional<Revision> transact(const Coordinator::Entries& expected, const Coordinator::Entries& changes,
                                   Lease lease = 0);

  // Tells `hear` of every key and then of each change, whole transactions at a time, until `stop`. It
  // outlasts any trouble with etcd, a member that is paused or cut off included, and may then start again
  // with every key.
  void follow(const std::function<void(Update)>& hear, const std::stop_token& stop);

  Lease grant(std::chrono::seconds life);
  // Returns false if the lease has ended. It waits at most a second for any one member.
  bool renew(Lease lease);
  void revoke(Lease lease);

  // Calls under way, and all later ones, fail at once.
  void close();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace rowmill
