// The C++ client. Start here:
//
//   rowmill::client::Client client("rowmill-data");
//   rowmill::client::Table people = client.table("people");
//   people.put("ann", "info", "city", "Oslo");
//   for (const rowmill::client::Cell& cell : people.get("ann")) use(cell.qualifier, cell.value);
//
// docs/client.md is the manual.
//
// Every failure is a thrown Error, and a call that changes the store returns once the change is durable. A
// client and all that it hands out belong to one thread at a time, and nothing outlives the client.
#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/library/scan_bookmark.hpp"
#include "client/library/session.hpp"
#include "kernel/wire/plugin_messages.hpp"

namespace rowmill::client {

// Told from time to time how far long work has come.
using Progress = std::function<void(const wire::WorkProgress&)>;

struct Cell {
  std::string family;
  std::string qualifier;
  int64_t timestamp = 0;
  std::string value;
};

using Cells = std::vector<Cell>;

// The number in a cell that has been incremented.
int64_t counter_value(std::string_view stored);

RowMutations one_put(std::string row, std::string family, std::string qualifier, std::string value,
                     int64_t timestamp = timestamp_now);

// Which versions of a column a delete takes.
enum class Versions : uint8_t { up_to, exactly };

// Deletes of `columns`; no columns means the whole row. By default they take every version.
std::vector<Mutation> deletes_of(std::vector<ColumnSelector> columns, Versions versions = Versions::up_to,
                                 std::optional<int64_t> timestamp = std::nullopt);

// One snapshot of a table, a page of cells at a time. The next page is on its way while the caller reads.
class Scanner {
 public:
  Scanner(Connection& connection, wire::Page first);
  // With its request, a scan of a cluster goes on at another node if its own is lost.
  Scanner(Connection& connection, const wire::Scan& request, wire::Page first);
  Scanner(Connection& connection, const wire::Scan& request)
      : Scanner(connection, request, connection.call(request)) {}
  Scanner(const Scanner&) = delete;
  ~Scanner();

  // Nothing at the end, and never an empty page. page_cell() reads it; a row may go on in the next page.
  std::optional<Batch> next_page();

 private:
  void accept(wire::Page page);
  wire::Page await_page();

  Connection& connection_;
  std::optional<ScanBookmark> bookmark_;
  std::deque<Batch> ready_;
  uint64_t id_ = 0;
  std::optional<Pending<wire::Page>> coming_;
};

// A get in flight.
template <>
class Pending<Cells> {
 public:
  Pending(Connection& connection, wire::Scan get)
      : connection_(&connection), get_(std::move(get)), first_(connection.send(get_)) {}

  bool ready() { return first_.ready(); }
  // The row's cells, once.
  Cells wait();

 private:
  Connection* connection_;
  wire::Scan get_;
  Pending<wire::Page> first_;
};

// A table by name, whether or not it exists.
class Table {
 public:
  Table(Connection& connection, std::string name) : connection_(&connection), name_(std::move(name)) {}

  const std::string& name() const { return name_; }

  // Each of `splits` starts a region.
  void create(Schema schema, std::vector<std::string> splits = {});
  bool exists();
  wire::TableInfo describe();
  void alter(SchemaChange change);
  // At `row`; without one, each region that can be is split in its middle.
  void split(std::optional<std::string> row = std::nullopt);
  void set_enabled(bool enabled);
  // It must be disabled.
  void drop();
  void truncate();
  void flush(const Progress& progress = {});
  void compact(const Progress& progress = {});

  // Sends the rows and returns, so that many writes can be in flight. They are durable once wait() returns.
  // Each row is atomic, and an invalid one refuses them all.
  [[nodiscard]] Pending<wire::Done> write(std::vector<RowMutations> rows);
  void put(std::string row, std::string family, std::string qualifier, std::string value,
           int64_t timestamp = timestamp_now);
  // Deletes every version of `columns`, or the one at `timestamp`. No columns means the whole row.
  void remove(std::string row, std::vector<ColumnSelector> columns = {},
              std::optional<int64_t> timestamp = std::nullopt);

  // Applies the mutations atomically, in order.
  void mutate(std::string row, std::vector<Mutation> mutations);
  // As mutate, if the condition holds. Returns whether it did.
  bool check_and_mutate(std::string row, Condition condition, std::vector<Mutation> mutations);
  // Each returns the column's new value.
  int64_t increment(std::string row, std::string family, std::string qualifier, int64_t amount = 1);
  std::string append(std::string row, std::string family, std::string qualifier, std::string suffix);
  // Throws if it fails.
  RowResult apply(RowOperation operation);
  // Sends the operations and returns. The reply has a result or a failure for each; an invalid one refuses
  // them all.
  [[nodiscard]] Pending<wire::Results> operate(std::vector<RowOperation> operations);

  // Empty if the row is missing. The range of `what` is ignored.
  Cells get(std::string_view row, ScanSpec what = {}) { return start_get(row, std::move(what)).wait(); }
  // Sends the get and returns, so that many can be in flight.
  [[nodiscard]] Pending<Cells> start_get(std::string_view row, ScanSpec what = {});
  // The cells of each of `rows`, in that order, from one snapshot.
  std::vector<Cells> get_many(const std::vector<std::string>& rows, ScanSpec what = {});
  Scanner scan(ScanSpec what = {}, std::optional<uint64_t> row_limit = std::nullopt);
  uint64_t count(ScanSpec what = {}, const Progress& progress = {});

 private:
  Connection* connection_;
  std::string name_;
};

struct JobObserver {
  // Hears each status but the last.
  std::function<void(const wire::JobStatus&)> progress;
  // Asked often, and after each signal. True kills the job, unless it is committing already.
  std::function<bool()> should_kill;
  // Over TCP: hears how many bytes it is through with "uploading" or "downloading".
  std::function<void(std::string_view activity, const wire::WorkProgress&)> transfer;
};

class Client {
 public:
  // Reaches the store in `folder`; see Session. wire::StoreFolder::create makes a new one.
  explicit Client(const std::filesystem::path& folder) : session_(folder) {}
  // Reaches a store over TCP, and moves between its nodes by itself.
  explicit Client(const Remote& remote) : session_(remote) {}

  bool is_remote() { return connection().is_remote(); }

  Table table(std::string name) { return {connection(), std::move(name)}; }
  std::vector<std::string> tables();

  void create_snapshot(std::string table, std::string snapshot);
  std::vector<wire::SnapshotInfo> snapshots();
  // Gives the snapshot's table that content and schema again, and makes the table if it is gone.
  void restore_snapshot(std::string snapshot);
  void clone_snapshot(std::string snapshot, std::string new_table);
  void export_snapshot(std::string snapshot, const std::filesystem::path& new_folder);
  // Returns the snapshot's name: by default, the one that it was exported with.
  std::string import_snapshot(const std::filesystem::path& folder, std::string snapshot = {});
  void drop_snapshot(std::string snapshot);
  // Verifies every checksum in the store. Returns a line for each damaged file.
  std::vector<std::string> check();

  // Waits for the job's end. A job that started and then failed is a status, not an Error.
  wire::JobStatus run(const wire::RunJob& job, const JobObserver& observer = {});
  // Returns once the job is under way, and then outlives this client, or has ended.
  wire::JobStatus start(const wire::RunJob& job);
  // Waits for the end of any job. `progress` hears each status but the last.
  wire::JobStatus await(uint64_t job, const std::function<void(const wire::JobStatus&)>& progress = {});
  // Returns once the job has ended. It was too late if the state is not `killed`.
  wire::JobStatus kill(uint64_t job);
  wire::JobStatus job(uint64_t id);
  std::string job_log(uint64_t id);
  std::vector<wire::JobStatus> jobs();
  std::vector<wire::PluginInfo> plugins();
  // Uploads a plugin and the libraries that it needs. Throws, having changed nothing, if it does not load.
  wire::Deployed deploy(const std::filesystem::path& plugin,
                        const std::vector<std::filesystem::path>& libraries = {});
  wire::NodeStatus status();

  // Admits a public key over TCP. wire::KeyPair::generate makes a pair, and wire::Keys::write its file.
  void grant(std::string name, wire::Role role, std::string public_key);
  void revoke(std::string name);
  std::vector<wire::Grant> grants();

  // For sending any request without waiting for its reply.
  Connection& connection() { return session_.connection(); }

 private:
  wire::JobStatus run_as_it_is(const wire::RunJob& job, const JobObserver& observer);
  wire::JobStatus start_as_it_is(const wire::RunJob& job);

  Session session_;
};

}  // namespace rowmill::client
