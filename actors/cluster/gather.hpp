// Waiting for work that has several parts, or that ends on another thread.
#pragma once

#include <atomic>
#include <future>
#include <memory>
#include <mutex>
#include <vector>

#include "actors/cluster/peers.hpp"
#include "storage/attempt.hpp"

namespace rowmill::cluster {

// A completion to be called `parts` times. After the last it calls `done`, with the first failure.
inline storage::Completion after_all(size_t parts, storage::Completion done) {
  if (parts == 1) return done;
  if (parts == 0) done(std::nullopt);
  struct Progress {
    std::mutex mutex;
    size_t ended = 0;
    std::optional<Error> failure;
  };
  return
      [progress = std::make_shared<Progress>(), parts, done = std::move(done)](std::optional<Error> failure) {
        std::unique_lock lock(progress->mutex);
        if (!progress->failure) progress->failure = std::move(failure);
        if (++progress->ended < parts) return;
        lock.unlock();
        done(progress->failure);
      };
}

// Gives `start` a completion, waits for that, and throws its failure.
template <class Start>
void await_completion(const Start& start) {
  const auto promise = std::make_shared<std::promise<std::optional<Error>>>();
  start([promise](std::optional<Error> failure) { promise->set_value(std::move(failure)); });
  if (const std::optional<Error> failure = promise->get_future().get()) throw Error(*failure);
}

// Sends each node its request, waits for all, and throws the first failure.
template <class Request>
void ask_each(Peers& peers, const std::map<NodeId, Request>& requests) {
  await_completion([&](storage::Completion done) {
    const storage::Completion part = after_all(requests.size(), std::move(done));
    for (const auto& [node, request] : requests)
      peers.call(node, request,
                 [part](Outcome<typename Request::Reply> outcome) { part(std::move(outcome.failure)); });
  });
}

}  // namespace rowmill::cluster
