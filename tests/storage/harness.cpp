#include "tests/storage/harness.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "storage/scan/row_scanner.hpp"
#include "storage/segment/segment_writer.hpp"

namespace rowmill::test {
namespace {

using namespace std::chrono_literals;

template <class Start>
std::future<void> future_of(Start start) {
  const auto promise = std::make_shared<std::promise<void>>();
  start([promise](const std::optional<Error>& failure) {
    failure ? promise->set_exception(std::make_exception_ptr(*failure)) : promise->set_value();
  });
  return promise->get_future();
}

}  // namespace

std::string describe(const std::string& family, const std::string& qualifier, int64_t timestamp,
                     const std::string& value) {
  return fmt::format("{}:{}@{}={} ", family, qualifier, timestamp, value);
}

RowMutations put(std::string row, std::string value, int64_t timestamp) {
  return {std::move(row), {{CellKind::put, "f", "q", timestamp, std::move(value)}}};
}

RowOperation increment(std::string row, int64_t amount) {
  return {.row = std::move(row), .updates = {{UpdateKind::increment, "f", "q", amount}}};
}

std::string stored_long(int64_t number) {
  Buffer bytes;
  append_stored(bytes, number);
  return std::string(bytes.view());
}

std::string noise(size_t size, uint64_t seed) {
  std::minstd_rand random(seed + 1);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random() >> 8);
  return bytes;
}

bool eventually(const std::function<bool()>& condition) {
  for (const auto until = std::chrono::steady_clock::now() + 30s; !condition();) {
    if (std::chrono::steady_clock::now() > until) return false;
    std::this_thread::sleep_for(1ms);
  }
  return true;
}

Harness::Harness(FakeEnvironment& environment, storage::StoreOptions given, Schema first_schema)
    : disk(environment), options(std::move(given)), schema(std::move(first_schema)) {
  options.warn = [this](const std::string& warning) {
    const std::lock_guard lock(mutex_);
    warnings_.push_back(warning);
  };
  reopen();
}

void Harness::reopen() {
  close();
  store = std::make_unique<storage::Store>(disk, store_folder, options);
  if (store->regions().empty()) store->create_regions(std::vector<KeyRange>(1));
  region = store->regions().front();
  store->set_schema(store->regions(), schema);
}

std::vector<storage::RegionPart> Harness::parts() const {
  std::vector<storage::RegionPart> found;
  for (const RegionId id : store->regions()) {
    if (const auto own = store->parts(id); own.front().region == id) found.push_back(own.front());
  }
  std::ranges::sort(found, {}, [](const storage::RegionPart& part) { return part.range.start; });
  return found;
}

std::vector<RegionId> Harness::part_ids() const {
  std::vector<RegionId> ids;
  for (const storage::RegionPart& part : parts()) ids.push_back(part.region);
  return ids;
}

std::future<std::vector<RowResult>> Harness::start(RegionId to, std::vector<RowOperation> operations,
                                                   RequestId request) const {
  const auto promise = std::make_shared<std::promise<std::vector<RowResult>>>();
  store->write(to, request, std::move(operations),
               [promise](const std::optional<Error>& failure, std::vector<RowResult> results) {
                 failure ? promise->set_exception(std::make_exception_ptr(*failure))
                         : promise->set_value(std::move(results));
               });
  return promise->get_future();
}

std::future<void> Harness::start(RegionId to, std::vector<RowMutations> rows, RequestId request) const {
  return future_of(
      [&](storage::Completion done) { store->write(to, request, std::move(rows), std::move(done)); });
}

void Harness::write(std::vector<RowMutations> rows, RequestId request) const {
  start(region, std::move(rows), request).get();
}

std::vector<RowResult> Harness::operate(std::vector<RowOperation> operations, RequestId request) const {
  return start(region, std::move(operations), request).get();
}

void Harness::flush() const {
  future_of([&](storage::Completion done) { store->flush(region, std::move(done)); }).get();
}

void Harness::compact() const {
  future_of([&](storage::Completion done) { store->compact(region, std::move(done)); }).get();
}

void Harness::change_schema(const Schema& next) {
  store->change_schema(part_ids(), next, [&] { schema = next; });
}

std::string Harness::write_segment(CommitId commit, const std::vector<RowMutations>& rows) {
  std::string name = fmt::format("{}{}.seg", storage::Store::segment_prefix(commit), ++segments_written_);
  storage::SegmentWriter writer(disk.create(store->segment_folder() / name));
  for (const RowMutations& row : rows) {
    const Mutation& only = row.mutations.front();
    const storage::Cell cell{only.family, only.qualifier, only.value, only.timestamp};
    writer.add(row.row, {&cell, 1});
  }
  writer.finish();
  return name;
}

void Harness::commit(CommitId commit, const std::vector<std::vector<RowMutations>>& segments, bool replace) {
  storage::Attachment attachment{.regions = part_ids(), .replace = replace};
  for (const auto& rows : segments) attachment.segments.push_back(write_segment(commit, rows));
  store->prepare(commit, {&attachment, 1});
  store->attach(commit);
}

std::shared_ptr<const storage::TableSnapshot> Harness::snapshot() const {
  return std::make_shared<storage::TableSnapshot>(
      storage::TableSnapshot{schema, disk.now, store->snapshot(part_ids())});
}

Rows Harness::read(std::shared_ptr<const storage::TableSnapshot> table) {
  Rows rows;
  for (storage::RowScanner scanner(std::move(table), {.versions = UINT32_MAX}); scanner.next();) {
    std::string& row = rows[std::string(scanner.row())];
    for (const storage::Cell& cell : scanner.cells()) {
      row += describe(std::string(cell.family), std::string(cell.qualifier), cell.timestamp,
                      std::string(cell.value));
    }
  }
  return rows;
}

std::string Harness::values() const {
  std::string text;
  for (storage::RowScanner scanner(snapshot(), {}); scanner.next();) {
    text += fmt::format("{}={} ", scanner.row(), scanner.cells().front().value);
  }
  return text;
}

std::vector<std::string> Harness::warnings() {
  const std::lock_guard lock(mutex_);
  return warnings_;
}

Gate::Gate(FakeEnvironment& disk, Call call, const std::filesystem::path& folder, int most_stopped) {
  disk.set_hook([=, arrivals = arrivals_, open = open_](Call made, const std::filesystem::path& path) {
    if (made == call && path.parent_path() == folder && ++*arrivals <= most_stopped) open->wait(false);
  });
}

bool Gate::reached() const {
  return eventually([&] { return *arrivals_ > 0; });
}

void Gate::open() {
  *open_ = true;
  open_->notify_all();
}

}  // namespace rowmill::test
