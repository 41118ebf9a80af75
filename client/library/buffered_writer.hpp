#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <vector>

#include "client/library/client.hpp"

namespace rowmill::client {

struct WriterLimits {
  size_t batch_bytes = size_t{256} << 10;
  size_t bytes_in_flight = size_t{8} << 20;  // a call waits while more than this is unanswered
};

// Gathers rows into batches and keeps several batches in flight. Rows apply in the order given.
//
// The failure of a batch is thrown once: by the next call that sends a batch, or by flush(). The row given to
// that call has been taken all the same, and the other batches go on.
class BufferedWriter {
 public:
  explicit BufferedWriter(Table table, WriterLimits limits = {})
      : table_(std::move(table)), limits_(limits) {}
  BufferedWriter(const BufferedWriter&) = delete;
  // Flushes, but cannot report a failure: call flush() first.
  ~BufferedWriter();

  // A row whose key or cells are past the limits is refused at once, and alone.
  void write(RowMutations row);
  void put(std::string row, std::string family, std::string qualifier, std::string value,
           int64_t timestamp = timestamp_now);
  // Waits for every batch. Unless it throws, all rows since the last failure are durable.
  void flush();

  size_t bytes_in_flight() const { return bytes_in_flight_; }

 private:
  struct SentBatch {
    Pending<wire::Done> reply;
    size_t rows = 0;
    size_t bytes = 0;
  };

  void send_batch();
  // Takes the answers that have come, and waits for more until at most `most_bytes` are in flight.
  void collect(size_t most_bytes);

  Table table_;
  WriterLimits limits_;
  std::vector<RowMutations> rows_;
  size_t bytes_ = 0;
  std::deque<SentBatch> sent_;
  size_t bytes_in_flight_ = 0;
};

}  // namespace rowmill::client
