// Streams of bytes: a part of a file, and the plain bytes of a compressed stream.
#pragma once

#include <rowmill/buffer.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace rowmill::formats {

// A regular file, open for reading.
class File {
 public:
  explicit File(const std::string& path);
  File(const File&) = delete;
  ~File();

  uint64_t size() const { return size_; }
  // Reads all `count` bytes, or throws.
  void read(uint64_t offset, char* target, size_t count) const;
  // As many of `count` bytes as the file has.
  std::string read_up_to(uint64_t offset, size_t count) const;

 private:
  int descriptor_;
  uint64_t size_ = 0;
};

class Source {
 public:
  virtual ~Source() = default;

  // Reads from 1 to `count` bytes, or none at the end. `count` is from 1 to 2^31.
  virtual size_t read(char* target, size_t count) = 0;

  // Appends `count` bytes, or returns false having appended all that were left. Memory grows with the bytes
  // that arrive, so `count` may come from a damaged file.
  bool append_to(Buffer& out, size_t count);
};

// `file` must outlive it.
std::unique_ptr<Source> file_range(const File& file, uint64_t begin, uint64_t end);
// `bytes` must outlive it.
std::unique_ptr<Source> memory_source(std::string_view bytes);

enum class Codec { gzip, zlib, zstd, bzip2, hadoop_snappy, hadoop_lz4 };

// The codec of a file that is compressed as a whole, told by so many of its first bytes.
inline constexpr size_t codec_mark_bytes = 10;
std::optional<Codec> codec_of(std::string_view start);

// Reads any number of members, one after another. Throws if one is cut off or damaged.
std::unique_ptr<Source> decompress(Codec codec, std::unique_ptr<Source> compressed);

// The input of a source that converts another: bytes read and not yet used.
class Lookahead {
 public:
  explicit Lookahead(std::unique_ptr<Source> source) : source_(std::move(source)) {}

  std::string_view bytes() const { return buffer_.view().substr(used_); }
  void use(size_t count) { used_ += count; }
  // Whether there are `count` bytes, after reading more if need be.
  bool has(size_t count);

 private:
  std::unique_ptr<Source> source_;
  Buffer buffer_;
  size_t used_ = 0;
};

inline uint32_t load_big_endian(const char* bytes) { return __builtin_bswap32(load<uint32_t>(bytes)); }

}  // namespace rowmill::formats
