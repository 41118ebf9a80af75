#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <utility>

namespace rowmill::engine {

// The sending end of an edge between two stages. Items leave while the receiver has granted credit, counted
// in bytes; one item may overdraw it, so that no item is too large to pass.
template <class Item>
class Outlet {
 public:
  explicit Outlet(size_t window_bytes) : credit_(static_cast<int64_t>(window_bytes)) {}

  void push(Item item, size_t cost) {
    waiting_.emplace_back(std::move(item), cost);
    backlog_ += cost;
  }
  void grant(size_t cost) { credit_ += static_cast<int64_t>(cost); }

  // Calls `send` with each item that may leave, and its cost.
  template <class Send>
  void release(const Send& send) {
    for (; credit_ > 0 && !waiting_.empty(); waiting_.pop_front()) {
      auto& [item, cost] = waiting_.front();
      credit_ -= static_cast<int64_t>(cost);
      backlog_ -= cost;
      send(std::move(item), cost);
    }
  }

  bool empty() const { return waiting_.empty(); }
  // The cost of the items that wait.
  size_t backlog() const { return backlog_; }
  // Whether one more item would leave at once.
  bool has_room() const { return waiting_.empty() && credit_ > 0; }

 private:
  std::deque<std::pair<Item, size_t>> waiting_;
  int64_t credit_;
  size_t backlog_ = 0;
};

}  // namespace rowmill::engine
