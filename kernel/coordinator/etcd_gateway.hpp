#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <nlohmann/json.hpp>
#include <optional>
#include <vector>

#include "kernel/coordinator/etcd_connection.hpp"

namespace rowmill {

// Calls of etcd's JSON gateway: which member to ask, with what token, and what a failure means. Any thread
// may call.
class EtcdGateway {
 public:
  using Json = nlohmann::json;

  struct Call {
    std::string_view path;  // after /v3/
    Json body;
    std::chrono::milliseconds patience{1000};
    std::stop_token stop;
  };

  explicit EtcdGateway(EtcdSettings settings);

  // Throws `unavailable` if the member did not carry it out and another might, `uncertain` if it may have,
  // and any other code if etcd refuses it.
  Json ask(size_t member, const Call& call);
  // Gives `hear` each message of a stream, and null during silence, for as long as it returns true.
  void listen(size_t member, const Call& call, const std::function<bool(const Json&)>& hear);

  // Runs `attempt` on the members in turn, from the last one that worked, while it throws `unavailable` or
  // `uncertain`, for a few seconds at most. Returns the member on which it succeeded.
  size_t try_members(const std::function<void(size_t member)>& attempt, const std::stop_token& stop = {});
  // For a call that may be carried out twice.
  Json ask_any(const Call& call);
  // Has later calls start at another member.
  void avoid(size_t member);

  // Waits a moment before another try. Returns false if there is to be none.
  bool pause(const std::stop_token& stop) const;
  void close() { closed_.request_stop(); }

 private:
  EtcdConnection::Request request_for(size_t member, const Call& call) const;
  EtcdConnection::Response post(const EtcdConnection::Request& request);
  void log_in(size_t member, const std::stop_token& stop);

  EtcdSettings settings_;
  std::stop_source closed_;
  std::atomic<size_t> preferred_ = 0;
  mutable std::mutex mutex_;
  std::string token_;
  std::vector<std::unique_ptr<EtcdConnection>> idle_;
};

}  // namespace rowmill
