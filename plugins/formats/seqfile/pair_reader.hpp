// The keys and values of a SequenceFile, still serialized, however the file compresses them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "plugins/formats/hadoop/encoding.hpp"
#include "plugins/formats/hadoop/header.hpp"

namespace rowmill::formats {

struct SerializedPair {
  std::string_view key;
  std::string_view value;
};

// Reads from the first sync point at or after `begin`, up to the first at or after `end`. The header's end
// counts as one. So ranges that cover a file read each record once, wherever they are cut.
class PairReader {
 public:
  // The file and its header must outlive it.
  PairReader(const File& file, const HadoopHeader& header, uint64_t begin, uint64_t end);

  // Valid until the next call; nothing at the end.
  std::optional<SerializedPair> next();
  // Where the record or block that is being read starts.
  uint64_t offset() const { return start_; }
  // The record's number in its block, from 0.
  uint32_t place_in_block() const { return block_place_; }

 private:
  // The keys or the values of a block.
  struct Half {
    Buffer length_bytes;
    Buffer data_bytes;
    HadoopBytes lengths;
    HadoopBytes data;

    std::string_view next() { return data.take(lengths.size()); }
    bool is_used_up() const { return lengths.rest().empty() && data.rest().empty(); }
  };

  std::string_view take(size_t count);
  uint32_t take_size();
  // Whether a record or a block follows within the range. Passes over sync points.
  bool start_next();
  SerializedPair read_record();
  void read_block();
  std::string_view expand(std::string_view compressed, Buffer& plain) const;

  const HadoopHeader& header_;
  uint64_t file_size_;
  uint64_t end_;
  uint64_t next_;  // of the first byte that input_ has not given
  uint64_t start_;
  Lookahead input_;

  Buffer value_;
  Half keys_;
  Half values_;
  uint32_t block_records_left_ = 0;
  uint32_t block_place_ = 0;
};

}  // namespace rowmill::formats
