#include "storage/request_history.hpp"

#include <rowmill/error.hpp>

#include <algorithm>

namespace rowmill::storage {

std::optional<std::string_view> RequestHistory::recall(const RequestId& request, int64_t now) const {
  const auto client = std::ranges::find(clients.rbegin(), clients.rend(), request.client, &Client::id);
  const bool known = client != clients.rend();
  if (known && std::ranges::binary_search(client->numbers, request.number)) {
    const auto results = client->results.find(request.number);
    return results == client->results.end() ? std::string_view() : results->second;
  }
  const bool before_entry = !known || request.number < client->first;
  if ((known && request.number < client->known_from) || (before_entry && may_have_forgotten(request, now))) {
    throw Error(ErrorCode::uncertain,
                "the request is too old to tell whether it was applied; read the rows to find out");
  }
  return std::nullopt;
}

void RequestHistory::remember(uint64_t client_id, uint64_t number, std::string_view results, int64_t now) {
  const auto found = std::ranges::find(clients.rbegin(), clients.rend(), client_id, &Client::id);
  if (found != clients.rend()) {
    std::rotate(clients.rbegin(), found, found + 1);
  } else {
    if (clients.size() == kept_clients) forget_oldest_client(now);
    clients.push_back({.id = client_id, .first = number});
  }

  Client& client = clients.back();
  client.numbers.insert(std::ranges::upper_bound(client.numbers, number), number);
  if (!results.empty()) client.results.emplace(number, results);
  result_bytes += results.size();
  if (client.numbers.size() >= kept_requests + kept_requests / 4) {
    forget_through(client, client.numbers[client.numbers.size() - kept_requests - 1]);
  }
  for (auto oldest = clients.begin(); result_bytes > kept_result_bytes && oldest != clients.end();) {
    if (oldest->results.empty() || (&*oldest == &client && client.results.begin()->first == number)) {
      ++oldest;
    } else {
      forget_through(*oldest, oldest->results.begin()->first);
    }
  }
}

void RequestHistory::forget_oldest_client(int64_t now) {
  Client& oldest = clients.front();
  forgotten.push_back(
      {oldest.id, oldest.numbers.empty() ? oldest.known_from - 1 : oldest.numbers.back(), now});
  forget_through(oldest, UINT64_MAX);
  clients.erase(clients.begin());
  if (forgotten.size() < named_clients + named_clients / 4) return;
  const auto kept = forgotten.end() - named_clients;
  unnamed_at = std::prev(kept)->at;
  forgotten.erase(forgotten.begin(), kept);
}

// A first sending can be late too: a node that was paused may pass it on after its retry.
bool RequestHistory::may_have_forgotten(const RequestId& request, int64_t now) const {
  if (request.retry && unnamed_at && now - *unnamed_at < longest_retry_milliseconds) return true;
  return std::ranges::any_of(forgotten, [&](const Forgotten& client) {
    return client.id == request.client && request.number <= client.last;
  });
}

void RequestHistory::forget_through(Client& client, uint64_t number) {
  client.known_from = std::max(client.known_from, number + 1);
  client.numbers.erase(client.numbers.begin(), std::ranges::upper_bound(client.numbers, number));
  while (!client.results.empty() && client.results.begin()->first <= number) {
    result_bytes -= client.results.begin()->second.size();
    client.results.erase(client.results.begin());
  }
}

}  // namespace rowmill::storage
