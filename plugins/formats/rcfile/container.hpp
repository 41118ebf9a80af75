// The structure of Hive's RCFile: a header, then row groups. A group is a key, which holds the lengths of all
// its values, and then each column's values back to back. The key and each column are compressed apart.
#pragma once

#include <rowmill/error.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "plugins/formats/hadoop/encoding.hpp"
#include "plugins/formats/hadoop/header.hpp"

namespace rowmill::formats {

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
  uint64_t first_group() const { return header_.size; }
  uint64_t size() const { return file_.size(); }

  // The group at `offset`, which is first_group() or another's end.
  GroupExtent group_at(uint64_t offset) const;
  GroupKey read_key(const GroupExtent& group) const;
  // The plain bytes of a key or column.
  std::unique_ptr<Source> read(uint64_t begin, uint64_t end) const;

 private:
  File file_;
  HadoopHeader header_;
  uint32_t columns_ = 0;
};

// Throws unless `source` is at its end. That is also where a codec checks its sum.
void expect_end(Source& source);

}  // namespace rowmill::formats
