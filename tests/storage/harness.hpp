// A store on a fake disk, with calls that wait and results that are easy to compare.
#pragma once

#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "storage/store.hpp"
#include "tests/storage/fake_environment.hpp"

namespace rowmill::test {

using storage::CommitId;
using storage::RegionId;
using Call = FakeEnvironment::Call;

inline const std::filesystem::path store_folder = "/store";
inline const std::filesystem::path log_folder = store_folder / "log";
inline const std::filesystem::path segment_folder = store_folder / "segments";

// Each row's cells as "FAMILY:QUALIFIER@TIMESTAMP=VALUE ", in store order.
using Rows = std::map<std::string, std::string>;
std::string describe(const std::string& family, const std::string& qualifier, int64_t timestamp,
                     const std::string& value);

RowMutations put(std::string row, std::string value, int64_t timestamp = timestamp_now);
RowOperation increment(std::string row, int64_t amount = 1);
std::string stored_long(int64_t number);
// Bytes that do not compress.
std::string noise(size_t size, uint64_t seed);
// Whether it comes true within some seconds.
bool eventually(const std::function<bool()>& condition);

// One table, whose first family is "f". Opening a new store makes it, with one region.
class Harness {
 public:
  explicit Harness(FakeEnvironment& environment, storage::StoreOptions given = {},
                   Schema first_schema = {{{.name = "f"}}});

  void close() { store.reset(); }
  void reopen();
  // The regions that have not been split, in key order.
  std::vector<storage::RegionPart> parts() const;
  std::vector<RegionId> part_ids() const;

  std::future<std::vector<RowResult>> start(RegionId to, std::vector<RowOperation> operations,
                                            RequestId request = {}) const;
  std::future<void> start(RegionId to, std::vector<RowMutations> rows, RequestId request = {}) const;
  // These go to `region`, and throw what the store reports.
  void write(std::vector<RowMutations> rows, RequestId request = {}) const;
  std::vector<RowResult> operate(std::vector<RowOperation> operations, RequestId request = {}) const;
  void flush() const;
  void compact() const;
  void change_schema(const Schema& next);

  // Writes a segment of puts for a commit, and returns its name. The rows are in order.
  std::string write_segment(CommitId commit, const std::vector<RowMutations>& rows);
  void commit(CommitId commit, const std::vector<std::vector<RowMutations>>& segments, bool replace = false);

  std::shared_ptr<const storage::TableSnapshot> snapshot() const;
  // Every version.
  Rows read() const { return read(snapshot()); }
  static Rows read(std::shared_ptr<const storage::TableSnapshot> table);
  // The newest value of each row's first column, as "ROW=VALUE ".
  std::string values() const;
  std::vector<std::string> warnings();

  FakeEnvironment& disk;
  storage::StoreOptions options;
  Schema schema;
  RegionId region = 0;

 private:
  std::mutex mutex_;
  std::vector<std::string> warnings_;
  int segments_written_ = 0;

 public:
  std::unique_ptr<storage::Store> store;
};

// Stops the threads that make a certain call in a certain folder, until it is opened or destroyed.
class Gate {
 public:
  Gate(FakeEnvironment& disk, Call call, const std::filesystem::path& folder, int most_stopped = 1);
  Gate(const Gate&) = delete;
  ~Gate() { open(); }

  bool reached() const;
  void open();

 private:
  std::shared_ptr<std::atomic<int>> arrivals_ = std::make_shared<std::atomic<int>>(0);
  std::shared_ptr<std::atomic<bool>> open_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace rowmill::test
