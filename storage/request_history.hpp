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

  struct Client {
    uint64_t id = 0;
    uint64_t first = 0;             // the request with which this entry began
    uint64_t known_from = 0;        // requests before it have been forgotten
    std::vector<uint64_t> numbers;  // rising
    std::map<uint64_t, std::string> results;
    ROWMILL_FIELDS(id, first, known_from, numbers, results)
  };

  std::vector<Client> clients;  // the one that wrote last comes last
  bool forgot_clients = false;
  uint64_t result_bytes = 0;
  ROWMILL_FIELDS(clients, forgot_clients, result_bytes)

  // The results of a request that was applied, or nothing if it was not. Throws `uncertain` if it may have
  // been applied and forgotten.
  std::optional<std::string_view> recall(const RequestId& request) const;
  void remember(uint64_t client_id, uint64_t number, std::string_view results);

 private:
  void forget_through(Client& client, uint64_t number);
};

}  // namespace rowmill::storage
