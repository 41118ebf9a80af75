#include "actors/engine/run_merge.hpp"

#include <algorithm>
#include <optional>
#include <vector>

namespace rowmill::engine {
namespace {

constexpr size_t values_per_call = 4096;
constexpr size_t max_listed_values = size_t{64} << 10;

// What a match looks at, kept apart from the cursors so that thousands of them stay in the cache.
struct Rank {
  __uint128_t prefix = ~__uint128_t{0};  // sorts as the key's first 16 bytes do
  uint64_t rest = UINT64_MAX;            // the key's size, or 17 if that is less, and then the split

  bool has_long_key() const { return rest >> 32 == sizeof(Head) + 1; }
};

// The next record of one run.
class Cursor {
 public:
  explicit Cursor(std::span<const Batch> run) : batches_(run) { enter_batch(); }

  bool ended() const { return batches_.empty(); }
  std::string_view key() const { return stored_value(keys_, row_); }
  std::string_view value() const { return stored_value(values_, row_); }

  // The last of all once it has ended.
  Rank rank() const {
    if (ended()) return {};
    const std::string_view bytes = key();
    const auto [low, high] = head_of(bytes);
    // There may be more runs than the processor follows by itself.
    for (const char* at : {bytes.data(), value().data(), keys_.ends + row_ * sizeof(uint32_t),
                           splits_ + row_ * sizeof(uint32_t)})
      __builtin_prefetch(at + 64);
    return {__uint128_t{__builtin_bswap64(low)} << 64 | __builtin_bswap64(high),
            std::min(bytes.size(), sizeof(Head) + 1) << 32 | load<uint32_t>(splits_, row_)};
  }

  void advance() {
    if (++row_ < keys_.values) return;
    batches_ = batches_.subspan(1);
    enter_batch();
  }

 private:
  void enter_batch() {
    if (ended()) return;
    const std::vector<ColumnView>& columns = batches_.front().columns;
    keys_ = columns[0];
    values_ = columns[1];
    splits_ = columns[2].data;
    row_ = 0;
  }

  ColumnView keys_{};
  ColumnView values_{};
  const char* splits_ = nullptr;
  uint32_t row_ = 0;
  std::span<const Batch> batches_;
};

// A tournament among the cursors. Each inner node keeps the loser of its match.
class Tournament {
 public:
  explicit Tournament(std::span<const std::span<const Batch>> runs)
      : cursors_(runs.begin(), runs.end()), ranks_(runs.size()), losers_(runs.size()) {
    std::ranges::transform(cursors_, ranks_.begin(), &Cursor::rank);
    winner_ = play(1);
  }

  const Cursor& winner() const { return cursors_[winner_]; }

  void advance() {
    Cursor& cursor = cursors_[winner_];
    const std::string_view key = cursor.key();
    cursor.advance();
    const Rank last = std::exchange(ranks_[winner_], cursor.rank());
    if (ranks_[winner_].rest == last.rest && same_bytes(cursor.key(), key)) return;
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
    const Rank& left = ranks_[first];
    const Rank& right = ranks_[second];
    if (left.has_long_key() && left.prefix == right.prefix && right.has_long_key()) [[unlikely]] {
      if (const int order = cursors_[first].key().compare(cursors_[second].key()); order != 0)
        return order < 0;
    }
    const bool rest_is_less =
        (__uint128_t{left.rest} << 64 | first) < (__uint128_t{right.rest} << 64 | second);
    return left.prefix == right.prefix ? rest_is_less : left.prefix < right.prefix;
  }

  std::vector<Cursor> cursors_;
  std::vector<Rank> ranks_;
  std::vector<size_t> losers_;
  size_t winner_ = 0;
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
    groups.add(order.winner().key(), order.winner().value());
  groups.finish();
}

}  // namespace rowmill::engine
