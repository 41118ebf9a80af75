#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "kernel/wire/messages.hpp"

namespace rowmill::client {

// Lets a scan of a cluster go on after its node is lost. It holds back each page's last row until that is
// known to be whole, so that the row can be read again from its start, and is never a mix of two reads.
class ScanBookmark {
 public:
  // False if its filters may depend on earlier rows.
  static bool suits(const wire::Scan& request);

  ScanBookmark(wire::Scan request, uint64_t version);

  // Adds to `ready` the cells that the caller may now have.
  void take(const wire::Page& page, std::deque<Batch>& ready);
  // The request for the rest. Nothing within a row that was too large to hold, or if it keeps getting
  // nowhere.
  std::optional<wire::Scan> resume();

 private:
  void pass_row(std::string_view next);
  void release(std::deque<Batch>& ready);

  wire::Scan rest_;            // but for its range and its rows
  std::string open_row_;       // the last that has begun; empty if none has since the last request
  size_t open_row_index_ = 0;  // in rest_.rows
  std::vector<Batch> held_;    // its cells
  size_t open_row_bytes_ = 0;
  int fruitless_resumptions_ = 0;
};

}  // namespace rowmill::client
