#pragma once

#include <rowmill/bytes.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace rowmill::engine {

// What a job adds to its keys for the shuffle. rowmill_shape in abi.h has the layout.
struct KeyShape {
  bool is_partitioned = false;
  bool has_secondary_order = false;

  // The start of `key` that is the same for all the values of one reduce call.
  std::string_view group_of(std::string_view key) const {
    if (!has_secondary_order) return key;
    return key.substr(0, load<uint32_t>(key.data() + key.size() - sizeof(uint32_t)));
  }

  // A group's key as reduce gets it.
  std::string_view own_part(std::string_view group) const {
    group.remove_prefix(is_partitioned ? sizeof(uint16_t) : 0);
    return group;
  }

  // The least key of a partition.
  static std::string partition_start(uint32_t reducer) {
    return std::string(bytes_of(__builtin_bswap16(static_cast<uint16_t>(reducer))));
  }
};

}  // namespace rowmill::engine
