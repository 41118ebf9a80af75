#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/base/model.hpp"

namespace rowmill::storage {

// The latest requests that a region has applied, so that a retry applies once and gets the same results.
struct RequestHistory {
  // Whatever is over one of these limits may be forgotten, the oldest first.
  static constexpr size_t kept_clients = 256;
  static constexpr size_t kept_requests = 1024;         // of each client
  static constexpr size_t kept_result_bytes = 1 << 20;  // of all clients together
  static constexpr size_t named_clients = 4096;         // of those that are forgotten
  // No client retries for this long.
  static constexpr int64_t longest_retry_milliseconds = int64_t{10} * 60 * 1000;

  struct Forgotten {
    uint64_t id = 0;
    uint64_t last = 0;  // of its requests
    int64_t at = 0;
    ROWMILL_FIELDS(id, last, at)
  };
  struct Client {
    uint64_t id = 0;
    uint64_t first = 0;             // the request with which this entry began
    uint64_t known_from = 0;        // requests before it have been forgotten
    std::vector<uint64_t> numbers;  // rising
    std::map<uint64_t, std::string> results;
    ROWMILL_FIELDS(id, first, known_from, numbers, results)
  };

  std::vector<Client> clients;        // the one that wrote last comes last
  std::vector<Forgotten> forgotten;   // oldest first
  std::optional<int64_t> unnamed_at;  // when the last client that is not even among those was forgotten
  uint64_t result_bytes = 0;
  ROWMILL_FIELDS(clients, forgotten, unnamed_at, result_bytes)

  // The results of a request that was applied, or nothing if it was not. Throws `uncertain` if it may have
  // been applied and forgotten.
  std::optional<std::string_view> recall(const RequestId& request, int64_t now) const;
  void remember(uint64_t client_id, uint64_t number, std::string_view results, int64_t now);

 private:
  void forget_oldest_client(int64_t now);
  bool may_have_forgotten(const RequestId& request, int64_t now) const;
  void forget_through(Client& client, uint64_t number);
};

}  // namespace rowmill::storage
