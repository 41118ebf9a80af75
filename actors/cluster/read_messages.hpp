// What a node that reads a table asks of the nodes that hold its regions.
#pragma once

#include "actors/cluster/pin.hpp"
#include "kernel/wire/messages.hpp"
#include "storage/scan/shipping.hpp"

namespace rowmill::cluster {

struct PartPage {
  Batch cells;
  bool ends_within_row = false;
  bool is_last = false;
  ROWMILL_MESSAGE("part_page", cells, ends_within_row, is_last)
};

// A short scan, on a pin of its own. If the result is more than a page, the reply has no cells and is not
// the last.
struct ReadAtOnce {
  using Reply = PartPage;
  Pin pin;
  wire::Scan request;
  ROWMILL_MESSAGE("read_at_once", pin, request)
};

// The snapshot is kept until a DropPin, or until the asker is no longer up. A request for one that is gone
// fails as `unavailable`.
struct KeepPin {
  using Reply = wire::Done;
  uint64_t id = 0;           // random
  uint64_t incarnation = 0;  // the asker's
  Pin pin;
  ROWMILL_MESSAGE("keep_pin", id, incarnation, pin)
};

struct DropPin {
  using Reply = wire::Done;
  uint64_t id = 0;
  ROWMILL_MESSAGE("drop_pin", id)
};

// A pin has one scan at a time.
struct ReadPinned {
  using Reply = PartPage;
  uint64_t id = 0;
  std::optional<wire::Scan> start;  // nothing: the next page
  uint64_t page_bytes = 0;          // of the first page
  ROWMILL_MESSAGE("read_pinned", id, start, page_bytes)
};

struct CountPinned {
  using Reply = wire::RowCount;
  uint64_t id = 0;
  ScanSpec scan;
  ROWMILL_MESSAGE("count_pinned", id, scan)
};

// Every layer is a file that FileExchange can fetch for as long as the pin is kept.
struct ShippedFiles {
  std::vector<storage::ShippedRegion> regions;
  ROWMILL_MESSAGE("shipped_files", regions)
};

struct ShipPinned {
  using Reply = ShippedFiles;
  uint64_t id = 0;
  KeyRange range;
  ROWMILL_MESSAGE("ship_pinned", id, range)
};

}  // namespace rowmill::cluster
