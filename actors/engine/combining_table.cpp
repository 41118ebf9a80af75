#include "actors/engine/combining_table.hpp"

#include <sys/mman.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <random>

namespace rowmill::engine {
namespace {

constexpr uint32_t part_records = 256;
constexpr size_t short_key_bytes = 15;
constexpr uint64_t long_key_mark = uint64_t{0xFF} << 56;
constexpr unsigned least_slot_bits = 2;
constexpr unsigned first_slot_bits = 12;
// A table up to this size is cheap enough to keep whether or not it helps.
constexpr unsigned cached_slot_bits = 16;
// With fewer returning keys than one in so many, the input is sorted or its keys are nearly all distinct.
constexpr size_t rare_returns = 1000;
constexpr size_t drain_lookahead = 64;
constexpr size_t emitted_bytes = size_t{256} << 10;

uint64_t mix(uint64_t left, uint64_t right) {
  const auto product = static_cast<__uint128_t>(left) * right;
  return (static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64)) * 0x9E37'79B9'7F4A'7C15;
}

uint64_t short_hash(uint64_t low, uint64_t high, uint64_t seed) {
  return mix(low ^ seed, high ^ std::rotl(seed, 29));
}

}  // namespace

void CombiningTable::Unmap::operator()(char* pages) const { ::munmap(pages, bytes); }

CombiningTable::CombiningTable(uint32_t value_width, size_t budget_bytes, Fold fold, Emit emit)
    : value_width_(value_width),
      slot_bytes_(sizeof(Head) + (size_t{value_width} + 7) / 8 * 8),
      budget_bytes_(budget_bytes),
      fold_(std::move(fold)),
      emit_(std::move(emit)),
      seed_(mix(std::random_device()(), 0xA076'1D64'78BD'642F)) {
  const auto affordable_bits = static_cast<unsigned>(std::bit_width(budget_bytes / slot_bytes_ / 2));
  allocate(std::clamp(affordable_bits, least_slot_bits, first_slot_bits));
  long_keys_.reserve(64);  // so that a prefetch always has an address to start from
}

void CombiningTable::add(const Batch& records) {
  for (uint32_t begin = 0, count = 0; begin < records.rows; begin += count) {
    count = static_cast<uint32_t>(std::min<size_t>({part_records, slot_count() / 4, records.rows - begin}));
    if (2 * (used_ + count) > slot_count()) make_room();
    if (bytes_with(slot_bits_) > budget_bytes_ && long_keys_.size() > budget_bytes_ / 4) drain();
    add_part(records, begin, count);
  }
}

void CombiningTable::drain() {
  std::vector<ColumnBuilder> columns;
  for (size_t index = 0; index < slot_count(); ++index) {
    char* slot = slots_.get() + index * slot_bytes_;
    if (!long_keys_.empty() && index + drain_lookahead < slot_count())
      prefetch_long_key(slot + drain_lookahead * slot_bytes_);
    if (load<Head>(slot).high == 0) continue;
    if (columns.empty()) {
      columns.emplace_back();
      columns.emplace_back(value_width_);
    }
    columns[0].add(key_in(slot));
    columns[1].add({slot + sizeof(Head), value_width_});
    store(slot, 0, Head{});
    if (columns[0].bytes() + columns[1].bytes() >= emitted_bytes)
      emit_(Batch::of(std::exchange(columns, {})));
  }
  if (!columns.empty()) emit_(Batch::of(std::move(columns)));
  long_keys_.clear();
  used_ = 0;
  returns_ = 0;
}

void CombiningTable::allocate(unsigned slot_bits) {
  const size_t bytes = slot_bytes_ << slot_bits;
  void* pages = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw Error::from_errno("cannot grow the combiner's table");
  ::madvise(pages, bytes, MADV_HUGEPAGE);
  slots_ = {static_cast<char*>(pages), Unmap{bytes}};
  slot_bits_ = slot_bits;
}

void CombiningTable::make_room() {
  const size_t old_count = slot_count();
  const unsigned more_bits = slot_bits_ < 20 && bytes_with(slot_bits_ + 3) <= budget_bytes_ ? 2 : 1;
  const bool futile = slot_bits_ >= cached_slot_bits && returns_ * rare_returns < used_;
  if (futile) return drain();
  if (bytes_with(slot_bits_ + more_bits) > budget_bytes_) {
    // Longer probes cost less than more records on disk.
    if (used_ >= old_count / 8 * 5) drain();
    return;
  }

  // A slot's place is the top of its hash, so this walks both tables from start to end.
  const auto old_slots = std::move(slots_);
  allocate(slot_bits_ + more_bits);
  const char* end = slots_.get() + slot_count() * slot_bytes_;
  for (size_t index = 0; index < old_count; ++index) {
    const char* old_slot = old_slots.get() + index * slot_bytes_;
    if (load<Head>(old_slot).high == 0) continue;
    char* slot = home_of(hash_of(load<Head>(old_slot)));
    while (load<Head>(slot).high != 0) {
      slot += slot_bytes_;
      if (slot == end) slot = slots_.get();
    }
    for (size_t word = 0; word < slot_bytes_ / 8; ++word) store(slot, word, load<uint64_t>(old_slot, word));
  }
}

void CombiningTable::add_part(const Batch& records, uint32_t begin, uint32_t count) {
  const ColumnView keys = records.columns[0];
  const char* values = records.columns[1].data + size_t{begin} * value_width_;
  std::array<Head, part_records> heads;
  std::array<char*, part_records> places;
  std::array<uint32_t, part_records> long_ones;
  uint32_t long_count = 0;

  char* const first = slots_.get();
  const size_t stride = slot_bytes_;
  const unsigned shift = 64 - slot_bits_;
  const uint64_t seed = seed_;

  for (uint32_t index = 0; index < count; ++index) {
    const std::string_view key = stored_value(keys, begin + index);
    uint64_t hash = 0;
    if (key.size() <= short_key_bytes) {
      const auto [low, high] = head_of(key);
      heads[index].low = low;
      heads[index].high = high | (key.size() + 1) << 56;
      hash = short_hash(low, heads[index].high, seed);
    } else {
      hash = XXH3_64bits_withSeed(key.data(), key.size(), seed);
      heads[index].low = hash;
      heads[index].high = long_key_mark;
      long_ones[long_count++] = index;
    }
    places[index] = first + (hash >> shift) * stride;
    __builtin_prefetch(places[index]);
    __builtin_prefetch(places[index] + sizeof(Head));
  }

  for (uint32_t index = 0; index < long_count; ++index) prefetch_long_key(places[long_ones[index]]);

  const char* const end = first + slot_count() * stride;
  const char* previous = nullptr;
  size_t returns = 0;
  for (uint32_t index = 0; index < count; ++index) {
    Head head = heads[index];
    for (char* slot = places[index];; slot = slot + stride == end ? first : slot + stride) {
      const auto found = load<Head>(slot);
      if (found.low == head.low &&
          (head.high != long_key_mark
               ? found.high == head.high
               : found.high >= long_key_mark && long_key(found) == stored_value(keys, begin + index))) {
        places[index] = slot + sizeof(Head);
        returns += slot != std::exchange(previous, slot) ? 1 : 0;
        break;
      }
      if (found.high != 0) continue;
      if (head.high == long_key_mark) {
        const std::string_view key = stored_value(keys, begin + index);
        head.high |= long_keys_.size();
        long_keys_.append_value(static_cast<uint32_t>(key.size()));
        long_keys_.append(key);
      }
      store(slot, 0, head);
      std::memcpy(slot + sizeof(Head), values + size_t{index} * value_width_, value_width_);
      places[index] = nullptr;
      previous = slot;
      ++used_;
      break;
    }
  }
  returns_ += returns;
  fold_(places.data(), values, count);
}

inline uint64_t CombiningTable::hash_of(Head head) const {
  return head.high >= long_key_mark ? head.low : short_hash(head.low, head.high, seed_);
}

inline std::string_view CombiningTable::long_key(Head head) const {
  const char* stored = long_keys_.data() + (head.high - long_key_mark);
  return {stored + sizeof(uint32_t), load<uint32_t>(stored)};
}

inline void CombiningTable::prefetch_long_key(const char* slot) const {
  const uint64_t high = load<Head>(slot).high;
  const char* stored = long_keys_.data() + (high >= long_key_mark ? high - long_key_mark : 0);
  __builtin_prefetch(stored);
  __builtin_prefetch(stored + 56);
}

inline std::string_view CombiningTable::key_in(const char* slot) const {
  const auto head = load<Head>(slot);
  return head.high >= long_key_mark ? long_key(head) : std::string_view(slot, (head.high >> 56) - 1);
}

}  // namespace rowmill::engine
