#pragma once

#include <rowmill/buffer.hpp>
#include <rowmill/column.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rowmill::storage::filtering {

// Finds the values that contain some bytes. It searches a whole column in one pass of vector code, which
// leaves a bit for each place where they may start, and then reads each row's bits without branching.
class LiteralSearch {
 public:
  // `needle` is not empty.
  explicit LiteralSearch(std::string needle);

  bool found_in(std::string_view subject) const;

  // Whether the column's values lie back to back, in the order of its rows.
  static bool can_select(const ColumnView& column);
  // Appends the rows that contain the needle or, unless `containing`, those that do not.
  void select(const ColumnView& column, uint32_t begin, uint32_t end, bool containing,
              std::vector<uint32_t>& rows);

 private:
  template <bool Exact, class Offsets>
  void select_rows(const char* data, Offsets offset_of, uint32_t begin, uint32_t end, bool containing,
                   std::vector<uint32_t>& rows);

  std::string needle_;
  std::vector<uint32_t> probes_;  // which of the needle's bytes the vector pass compares
  Buffer starts_;
};

}  // namespace rowmill::storage::filtering
