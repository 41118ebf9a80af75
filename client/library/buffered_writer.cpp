#include "client/library/buffered_writer.hpp"

#include <fmt/format.h>

namespace rowmill::client {
namespace {

// About what the wire adds to a row, and to a cell.
constexpr size_t framing_bytes = 48;

Error lost_rows(const Error& cause, size_t rows) {
  return cause.within(fmt::format("writing {} buffered {}", rows, rows == 1 ? "row" : "rows"));
}

}  // namespace

BufferedWriter::~BufferedWriter() {
  try {
    flush();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): only flush() can report it
  }
}

void BufferedWriter::write(RowMutations row) {
  check_row_key(row.row);
  size_t bytes = framing_bytes + row.row.size();
  for (const Mutation& cell : row.mutations) {
    check_cell_size(row.row, cell.family, cell.qualifier, cell.value);
    bytes += framing_bytes + cell.family.size() + cell.qualifier.size() + cell.value.size();
  }
  rows_.push_back(std::move(row));
  bytes_ += bytes;
  if (bytes_ < limits_.batch_bytes) return;
  send_batch();
  collect(limits_.bytes_in_flight);
}

void BufferedWriter::put(std::string row, std::string family, std::string qualifier, std::string value,
                         int64_t timestamp) {
  write(one_put(std::move(row), std::move(family), std::move(qualifier), std::move(value), timestamp));
}

void BufferedWriter::flush() {
  if (!rows_.empty()) send_batch();
  collect(0);
}

void BufferedWriter::send_batch() {
  const size_t rows = rows_.size();
  const size_t bytes = std::exchange(bytes_, 0);
  try {
    sent_.push_back({table_.write(std::exchange(rows_, {})), rows, bytes});
  } catch (const Error& error) {
    throw lost_rows(error, rows);
  }
  bytes_in_flight_ += bytes;
  rows_.reserve(rows);
}

void BufferedWriter::collect(size_t most_bytes) {
  std::optional<Error> failure;
  size_t failed_rows = 0;
  while (!sent_.empty() && (bytes_in_flight_ > most_bytes || sent_.front().reply.ready())) {
    SentBatch batch = std::move(sent_.front());
    sent_.pop_front();
    bytes_in_flight_ -= batch.bytes;
    try {
      batch.reply.wait();
    } catch (const Error& error) {
      if (!failure || error.code() == ErrorCode::uncertain) failure = error;
      failed_rows += batch.rows;
    }
  }
  if (failure) throw lost_rows(*failure, failed_rows);
}

}  // namespace rowmill::client
