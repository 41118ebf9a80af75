#include "actors/engine/run_merge.hpp"

#include <optional>
#include <vector>

namespace rowmill::engine {
namespace {

constexpr size_t values_per_call = 4096;
constexpr size_t max_listed_values = size_t{64} << 10;

// The next record of one run.
struct Cursor {
  explicit Cursor(std::span<const Batch> run) : batches(run) { read(); }

  bool ended() const { return batches.empty(); }
  std::string_view value() const { return stored_value(batches.front().columns[1], row); }

  void advance() {
    if (++row == batches.front().rows) {
      batches = batches.subspan(1);
      row = 0;
    }
    read();
  }

  void read() {
    if (ended()) {
      prefix = ~__uint128_t{0};
      return;
    }
    const ColumnView* columns = batches.front().columns.data();
    key = stored_value(columns[0], row);
    split = load<uint32_t>(columns[2].data, row);
    const auto [low, high] = head_of(key);
    prefix = __uint128_t{__builtin_bswap64(low)} << 64 | __builtin_bswap64(high);
    // There may be more runs than the processor follows by itself.
    __builtin_prefetch(key.data() + 128);
    __builtin_prefetch(value().data() + 128);
  }

  __uint128_t prefix = 0;  // sorts as the key's first 16 bytes do
  std::string_view key;
  uint32_t split = 0;
  uint32_t row = 0;
  std::span<const Batch> batches;
};

// A tournament among the cursors. Each inner node keeps the loser of its match.
class Tournament {
 public:
  explicit Tournament(std::span<const std::span<const Batch>> runs)
      : cursors_(runs.begin(), runs.end()), losers_(runs.size()), winner_(play(1)) {}

  const Cursor& winner() const { return cursors_[winner_]; }

  void advance() {
    Cursor& cursor = cursors_[winner_];
    const std::string_view key = cursor.key;
    const uint32_t split = cursor.split;
    cursor.advance();
    if (!cursor.ended() && cursor.split == split && same_bytes(cursor.key, key)) return;
    size_t winner = winner_;
    for (size_t node = (winner + cursors_.size()) / 2; node > 0; node /= 2) {
      const size_t other = losers_[node];
      // Without a branch, since either is as likely to win.
      const size_t exchange = (winner ^ other) & -static_cast<size_t>(goes_before(other, winner));
      losers_[node] = other ^ exchange;
      winner ^= exchange;
    }
    winner_ = winner;
  }

 private:
  size_t play(size_t node) {
    if (node >= cursors_.size()) return node - cursors_.size();
    const size_t left = play(2 * node);
    const size_t right = play(2 * node + 1);
    const bool left_wins = goes_before(left, right);
    losers_[node] = left_wins ? right : left;
    return left_wins ? left : right;
  }

  bool goes_before(size_t first, size_t second) const {
    const Cursor& left = cursors_[first];
    const Cursor& right = cursors_[second];
    if (left.prefix != right.prefix) [[likely]]
      return left.prefix < right.prefix;
    if (left.ended() || right.ended()) return !left.ended();
    if (const int order = left.key.compare(right.key); order != 0) return order < 0;
    return std::pair(left.split, first) < std::pair(right.split, second);
  }

  std::vector<Cursor> cursors_;
  std::vector<size_t> losers_;
  size_t winner_;
};

// Gathers records that come in order into calls of reduce.
class GroupList {
 public:
  GroupList(const GroupConsumer& consumer, const std::function<SpillFile()>& open_spill)
      : consumer_(consumer), open_spill_(open_spill) {}

  void add(std::string_view key, std::string_view value) {
    const std::string_view group = consumer_.shape.group_of(key);
    if (!group_ || !same_bytes(group, *group_)) {
      end_group();
      group_ = group;
    }
    values_.push_back(to_abi(value));
    if (values_.size() >= max_listed_values) spill_values();
  }

  void finish() {
    end_group();
    hand_over();
  }

 private:
  void end_group() {
    if (!group_) return;
    const rowmill_bytes key = to_abi(consumer_.shape.own_part(*group_));
    if (long_list_) {
      spill_values();
      const SharedBytes list = long_list_->view(0);
      const size_t end = list.bytes.size() / sizeof(rowmill_bytes);
      consumer_.reduce({1, &key, &end, reinterpret_cast<const rowmill_bytes*>(list.bytes.data())});
      long_list_.reset();
      return;
    }
    keys_.push_back(key);
    ends_.push_back(values_.size());
    if (values_.size() >= values_per_call) hand_over();
  }

  // Reduces the groups that have ended.
  void hand_over() {
    if (keys_.empty()) return;
    consumer_.reduce({static_cast<uint32_t>(keys_.size()), keys_.data(), ends_.data(), values_.data()});
    consumer_.passed(ends_.back());
    values_.erase(values_.begin(), values_.begin() + static_cast<ptrdiff_t>(ends_.back()));
    keys_.clear();
    ends_.clear();
  }

  void spill_values() {
    hand_over();
    if (!long_list_) long_list_.emplace(open_spill_());
    long_list_->append({reinterpret_cast<const char*>(values_.data()), std::span(values_).size_bytes()});
    consumer_.passed(values_.size());
    values_.clear();
  }

  const GroupConsumer& consumer_;
  const std::function<SpillFile()>& open_spill_;
  std::optional<std::string_view> group_;
  std::vector<rowmill_bytes> keys_;
  std::vector<size_t> ends_;
  std::vector<rowmill_bytes> values_;
  std::optional<SpillFile> long_list_;  // the values of group_ that values_ no longer has
};

}  // namespace

void merge_runs(std::span<const std::span<const Batch>> runs, const GroupConsumer& consumer,
                const std::function<SpillFile()>& open_spill) {
  GroupList groups(consumer, open_spill);
  for (Tournament order(runs); !order.winner().ended(); order.advance())
    groups.add(order.winner().key, order.winner().value());
  groups.finish();
}

}  // namespace rowmill::engine
