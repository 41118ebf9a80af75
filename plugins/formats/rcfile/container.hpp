// The structure of Hive's RCFile: a header, then row groups. A group is a key, which holds the lengths of all
// its values, and then each column's values back to back. The key and each column are compressed apart.
#pragma once

#include <rowmill/error.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plugins/formats/bytes/source.hpp"

namespace rowmill::formats {

[[noreturn]] void refuse_damage(std::string_view fault);

// Reads Hadoop's encodings from bytes in memory, and throws where they run out.
class HadoopBytes {
 public:
  explicit HadoopBytes(std::string_view bytes = "") : rest_(bytes) {}

  std::string_view rest() const { return rest_; }
  std::string_view take(size_t count);

  // A variable-length integer of 32 bits.
  [[gnu::always_inline]] int32_t vint() {
    if (rest_.empty() || static_cast<int8_t>(rest_[0]) < -112) [[unlikely]]
      return long_vint();
    const auto value = static_cast<int8_t>(rest_[0]);
    rest_.remove_prefix(1);
    return value;
  }
  // One that is not negative.
  uint32_t size();
  // Bytes after their size.
  std::string_view text() { return take(size()); }

 private:
  int32_t long_vint();

  std::string_view rest_;
};

// Where a row group lies in the file.
struct GroupExtent {
  uint64_t key_begin = 0;
  uint64_t values_begin = 0;
  uint64_t end = 0;
  uint32_t plain_key_bytes = 0;
};

struct GroupKey {
  struct Column {
    uint64_t begin = 0;  // in the file
    uint64_t end = 0;
    uint32_t plain_bytes = 0;
    std::string_view lengths;  // vints: a value's length, or ~n for n more of the last length
  };

  uint32_t rows = 0;
  std::vector<Column> columns;
  Buffer bytes;  // which `lengths` point into
};

class RcContainer {
 public:
  explicit RcContainer(const std::string& path);

  uint32_t columns() const { return columns_; }
  uint64_t first_group() const { return first_group_; }
  uint64_t size() const { return file_.size(); }

  // The group at `offset`, which is first_group() or another's end.
  GroupExtent group_at(uint64_t offset) const;
  GroupKey read_key(const GroupExtent& group) const;
  // The plain bytes of a key or column.
  std::unique_ptr<Source> read(uint64_t begin, uint64_t end) const;

 private:
  void parse_header(std::string_view bytes);

  File file_;
  std::optional<Codec> codec_;
  uint32_t columns_ = 0;
  std::string sync_;
  uint64_t first_group_ = 0;
};

// Throws unless `source` is at its end. That is also where a codec checks its sum.
void expect_end(Source& source);

}  // namespace rowmill::formats
