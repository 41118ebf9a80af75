#pragma once

#include <rowmill/abi.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace rowmill::engine {

// Puts byte strings in order, keeping equal ones in the order given. It sorts their prefixes as numbers with
// vector code, and looks further only among those that tie. It keeps its memory from one sort to the next.
class KeySorter {
 public:
  KeySorter();
  KeySorter(KeySorter&&) noexcept;
  ~KeySorter();

  // Fewer than 2^32 keys.
  void sort(std::span<const rowmill_bytes> keys);
  // The same for keys that are known to rise strictly.
  void take_as_sorted(size_t count);

  // For each place in the order, the index of the key that has it.
  std::span<const uint32_t> order() const { return order_; }
  // The place after each run of equal keys.
  std::span<const uint32_t> group_ends() const { return group_ends_; }

 private:
  // Places that hold keys whose first `depth` bytes are equal.
  struct Tie {
    uint32_t begin;
    uint32_t end;
    size_t depth;
  };
  struct Scratch;

  void break_tie(std::span<const rowmill_bytes> keys, Tie tie);

  std::unique_ptr<Scratch> scratch_;
  std::vector<Tie> ties_;
  std::vector<uint8_t> ends_group_;
  std::vector<uint32_t> order_;
  std::vector<uint32_t> group_ends_;
};

}  // namespace rowmill::engine
