#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "client/library/connection.hpp"
#include "kernel/wire/store_folder.hpp"

namespace rowmill::thrift {

class Session;

struct Limits {
  size_t message_bytes = size_t{64} << 20;
  size_t connections = 1000;
  size_t scanners = 1000;
};

// A bound on how many of something there are.
class Quota {
 public:
  struct Release {
    void operator()(Quota* quota) const { --quota->taken_; }
  };
  using Share = std::unique_ptr<Quota, Release>;

  explicit Quota(size_t most) : most_(most) {}

  // Null if all are taken.
  Share take() {
    Share share(this);
    return ++taken_ <= most_ ? std::move(share) : nullptr;
  }

 private:
  size_t most_;
  std::atomic<size_t> taken_ = 0;
};

// Those of all connections. Each stays for as long as the mutex is held.
struct Sessions {
  std::mutex mutex;
  std::set<Session*> all;
};

// What all connections share. Any thread may use it.
class Gateway {
 public:
  Gateway(const std::filesystem::path& store, const Limits& limits)
      : folder_(store), limits_(limits), scanners_(limits.scanners) {}

  const Limits& limits() const { return limits_; }
  Quota& scanners() { return scanners_; }
  Sessions& sessions() { return sessions_; }
  std::string cluster_id() const;

  // Links to the daemon are lent by the call, so that an idle or short-lived connection needs none of its
  // own. They never start a daemon: the gateway ends with this one.
  std::unique_ptr<client::Connection> borrow_link();
  void return_link(std::unique_ptr<client::Connection> link);

  // The store knows a namespace only by its tables. These were created through the gateway.
  std::set<std::string> declared_namespaces();
  void declare_namespace(const std::string& name, bool exists);

 private:
  wire::StoreFolder folder_;
  Limits limits_;
  Quota scanners_;
  Sessions sessions_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<client::Connection>> spare_links_;
  std::set<std::string> namespaces_;
};

}  // namespace rowmill::thrift
