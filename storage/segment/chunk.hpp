// The arrays of a block, read in place and at random. Each is checked once, when it is first read.
#pragma once

#include <rowmill/column.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <filesystem>
#include <string_view>

#include "storage/segment/format.hpp"

namespace rowmill::storage {

// Which block of which file.
struct BlockPlace {
  const std::filesystem::path* path = nullptr;
  size_t number = 0;

  // Throws `damaged` with `fault` unless `sound`.
  void require(bool sound, const char* fault) const {
    if (!sound) fail(fault);
  }
  [[noreturn]] void fail(const char* fault) const;
};

// Once it is open, any thread may read.
class Chunk {
 public:
  Chunk() = default;
  Chunk(const Chunk&) = delete;
  virtual ~Chunk() = default;

  // `bytes` are not touched. `place` must outlive the chunk.
  void open(const ChunkEntry& entry, std::string_view bytes, const BlockPlace& place);

  void check() const {
    if (!checked_.load(std::memory_order_acquire)) [[unlikely]] {
      check_first_time();
    }
  }

 protected:
  // Whether the entry has an encoding of this kind of chunk, and a size that suits it.
  virtual bool lay_out() = 0;
  // Whether every offset and code stays within the chunk.
  virtual bool is_sound() const { return true; }

  ChunkEntry entry_;
  const char* data_ = nullptr;

 private:
  void check_first_time() const;

  const BlockPlace* place_ = nullptr;
  mutable std::atomic<bool> checked_ = false;
};

// Element `index` of an array of numbers that are 0, 1, 2, 4 or 8 bytes wide.
[[gnu::always_inline]] inline uint64_t load_narrow(const char* array, uint8_t width, size_t index) {
  if (width == 0) return 0;
  if (width == 1) return load<uint8_t>(array, index);
  if (width == 2) return load<uint16_t>(array, index);
  return width == 4 ? load<uint32_t>(array, index) : load<uint64_t>(array, index);
}

class IntegerChunk final : public Chunk {
 public:
  [[gnu::always_inline]] uint64_t at(uint32_t index) const {
    check();
    return entry_.parameter + load_narrow(data_, entry_.width, index);
  }

 private:
  bool lay_out() override;
};

class BitmapChunk final : public Chunk {
 public:
  bool is_full() const { return entry_.size == 0; }
  // Null if it is full.
  const uint8_t* bits() const {
    if (is_full()) return nullptr;
    check();
    return reinterpret_cast<const uint8_t*>(data_);
  }
  bool at(uint32_t index) const { return is_present({.present = bits()}, index); }

 private:
  bool lay_out() override;
};

class BloomChunk final : public Chunk {
 public:
  // `hash` is the row's checksum().
  bool may_contain(uint64_t hash) const;

 private:
  bool lay_out() override;
};

class StringChunk final : public Chunk {
 public:
  [[gnu::always_inline]] std::string_view at(uint32_t index) const {
    check();
    const bool coded = entry_.encoding == Encoding::dictionary;
    return stored_value(values_,
                        coded ? static_cast<uint32_t>(load_narrow(data_, entry_.width, index)) : index);
  }

  // The strings from `begin` up to `end`, in place. Codes of less than two bytes are widened into `codes`.
  ColumnView slice(uint32_t begin, uint32_t end, Buffer& codes) const;

 private:
  bool lay_out() override;
  bool is_sound() const override;

  ColumnView values_{};
};

class KeyChunk final : public Chunk {
 public:
  using Space = std::array<char, max_prefixed_key_bytes + key_padding_bytes>;
  struct Position {
    uint32_t row = 0;
    bool found = false;
  };

  // The result may lie in `space`.
  std::string_view at(uint32_t row, Space& space) const;
  // The first row that is not before `key`.
  Position find(std::string_view key) const;
  // The same for a key that is not after the last, where the result is known not to be before `from` and is
  // likely to be near it.
  Position find_from(uint32_t from, std::string_view key) const;
  // The keys from `begin`, which starts a group, up to `end`. They may lie in the two buffers.
  ColumnView slice(uint32_t begin, uint32_t end, Buffer& bytes, Buffer& offsets) const;

 private:
  bool lay_out() override;
  bool is_sound() const override;

  bool is_prefixed() const { return entry_.encoding == Encoding::prefixed; }
  uint32_t groups() const { return (entry_.count + key_group_rows - 1) / key_group_rows; }
  uint32_t group_offset(uint32_t group) const {
    return load<uint32_t>(data_ + key_hint_bytes(groups()), group);
  }
  const char* group_at(uint32_t group) const { return data_ + group_offset(group); }
  std::string_view first_key(uint32_t group) const;
  bool starts_by(uint32_t group, std::string_view key, uint64_t hint) const;
  Position find_between(uint32_t low_group, uint32_t high_group, std::string_view key, uint64_t hint) const;

  ColumnView whole_keys_{};  // unless they are prefixed
};

}  // namespace rowmill::storage
