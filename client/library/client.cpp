#include "client/library/client.hpp"

#include <endian.h>

#include <algorithm>

#include "client/library/client_files.hpp"

namespace rowmill::client {
namespace {

ProgressHandler handler_for(const Progress& progress) {
  if (!progress) return {};
  return [&progress](const wire::Frame& frame) { progress(frame.as<wire::WorkProgress>()); };
}

CellKind kind_of_delete(bool of_column, bool of_one_version) {
  if (of_column) return of_one_version ? CellKind::delete_version : CellKind::delete_column;
  return of_one_version ? CellKind::delete_family_version : CellKind::delete_family;
}

// Calls `take` with each cell, and with its row's key if it is the row's first.
template <class Take>
void read_cells(Scanner&& scanner, const Take& take) {
  while (const std::optional<Batch> page = scanner.next_page()) {
    for (uint32_t index = 0; index < page->rows; ++index) {
      const PageCell cell = page_cell(*page, index);
      take(cell.row, Cell{std::string(cell.family), std::string(cell.qualifier), cell.timestamp,
                          std::string(cell.value)});
    }
  }
}

// A braced list would copy it.
template <class T>
std::vector<T> only(T element) {
  std::vector<T> list;
  list.push_back(std::move(element));
  return list;
}

}  // namespace

int64_t counter_value(std::string_view stored) {
  if (stored.size() != sizeof(int64_t)) throw Error(ErrorCode::invalid, "a counter is 8 bytes long");
  return static_cast<int64_t>(be64toh(load<uint64_t>(stored.data())));
}

RowMutations one_put(std::string row, std::string family, std::string qualifier, std::string value,
                     int64_t timestamp) {
  return {std::move(row), only(Mutation{CellKind::put, std::move(family), std::move(qualifier), timestamp,
                                        std::move(value)})};
}

std::vector<Mutation> deletes_of(std::vector<ColumnSelector> columns, Versions versions,
                                 std::optional<int64_t> timestamp) {
  // "Now" would spare versions dated in the future. A delete never hides a later write, whatever its date.
  constexpr int64_t latest_timestamp = timestamp_now - 1;
  for (const ColumnSelector& column : columns) check_family_name(column.family);
  if (columns.empty()) columns.emplace_back();
  std::vector<Mutation> deletes;
  deletes.reserve(columns.size());
  for (const ColumnSelector& column : columns) {
    deletes.push_back(
        {kind_of_delete(column.qualifier.has_value(), timestamp && versions == Versions::exactly),
         column.family, column.qualifier.value_or(""), timestamp.value_or(latest_timestamp)});
  }
  return deletes;
}

Scanner::Scanner(Connection& connection, wire::Page first) : connection_(connection) {
  accept(std::move(first));
}

Scanner::Scanner(Connection& connection, const wire::Scan& request, wire::Page first)
    : connection_(connection) {
  if (first.scanner != 0 && first.version != 0 && ScanBookmark::suits(request))
    bookmark_.emplace(request, first.version);
  accept(std::move(first));
}

Scanner::~Scanner() {
  try {
    if (id_ != 0) connection_.send(wire::CloseScan{id_});
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): with the daemon the scan has ended
  }
}

void Scanner::accept(wire::Page page) {
  if (bookmark_) {
    bookmark_->take(page, ready_);
  } else if (page.cells.rows != 0) {
    ready_.push_back(std::move(page.cells));
  }
  id_ = page.scanner;
  if (id_ != 0) coming_ = connection_.send(wire::NextPage{id_});
}

std::optional<Batch> Scanner::next_page() {
  while (ready_.empty()) {
    if (id_ == 0) return std::nullopt;
    accept(await_page());
  }
  Batch page = std::move(ready_.front());
  ready_.pop_front();
  return page;
}

wire::Page Scanner::await_page() {
  try {
    return coming_->wait();
  } catch (const Error& error) {
    const bool is_lost = error.code() == ErrorCode::unavailable || error.code() == ErrorCode::not_found;
    const std::optional<wire::Scan> rest = is_lost && bookmark_ ? bookmark_->resume() : std::nullopt;
    if (!rest) throw;
    connection_.send(wire::CloseScan{id_});
    return connection_.call(*rest);
  }
}

Cells Pending<Cells>::wait() {
  Cells cells;
  read_cells(Scanner(*connection_, get_, first_.wait()),
             [&](std::string_view /*row*/, Cell cell) { cells.push_back(std::move(cell)); });
  return cells;
}

void Table::create(Schema schema, std::vector<std::string> splits) {
  connection_->call(wire::CreateTable{name_, std::move(schema), std::move(splits)});
}

bool Table::exists() {
  try {
    describe();
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::not_found) throw;
    return false;
  }
}

wire::TableInfo Table::describe() { return connection_->call(wire::DescribeTable{name_}); }
void Table::alter(SchemaChange change) { connection_->call(wire::AlterTable{name_, std::move(change)}); }
void Table::split(std::optional<std::string> row) {
  connection_->call(wire::SplitTable{name_, std::move(row)});
}
void Table::set_enabled(bool enabled) { connection_->call(wire::SetTableEnabled{name_, enabled}); }
void Table::drop() { connection_->call(wire::DropTable{name_}); }
void Table::truncate() { connection_->call(wire::TruncateTable{name_}); }

void Table::flush(const Progress& progress) {
  connection_->call(wire::FlushTable{name_}, handler_for(progress));
}

void Table::compact(const Progress& progress) {
  connection_->call(wire::CompactTable{name_}, handler_for(progress));
}

Pending<wire::Done> Table::write(std::vector<RowMutations> rows) {
  return connection_->send(wire::Mutate{name_, std::move(rows)});
}

void Table::put(std::string row, std::string family, std::string qualifier, std::string value,
                int64_t timestamp) {
  write(only(one_put(std::move(row), std::move(family), std::move(qualifier), std::move(value), timestamp)))
      .wait();
}

void Table::remove(std::string row, std::vector<ColumnSelector> columns, std::optional<int64_t> timestamp) {
  mutate(std::move(row), deletes_of(std::move(columns), Versions::exactly, timestamp));
}

void Table::mutate(std::string row, std::vector<Mutation> mutations) {
  write(only(RowMutations{std::move(row), std::move(mutations)})).wait();
}

bool Table::check_and_mutate(std::string row, Condition condition, std::vector<Mutation> mutations) {
  return apply({std::move(row), std::move(condition), std::move(mutations)}).applied;
}

int64_t Table::increment(std::string row, std::string family, std::string qualifier, int64_t amount) {
  const Update update{UpdateKind::increment, std::move(family), std::move(qualifier), amount};
  return counter_value(apply({.row = std::move(row), .updates = {update}}).values.at(0));
}

std::string Table::append(std::string row, std::string family, std::string qualifier, std::string suffix) {
  Update update{UpdateKind::append, std::move(family), std::move(qualifier), 0, std::move(suffix)};
  return apply({.row = std::move(row), .updates = only(std::move(update))}).values.at(0);
}

RowResult Table::apply(RowOperation operation) {
  wire::Results reply = operate(only(std::move(operation))).wait();
  if (!reply.failures.empty()) throw to_error(reply.failures.begin()->second);
  return std::move(reply.results.at(0));
}

Pending<wire::Results> Table::operate(std::vector<RowOperation> operations) {
  return connection_->send(wire::Operate{name_, std::move(operations)});
}

Pending<Cells> Table::start_get(std::string_view row, ScanSpec what) {
  check_row_key(row);
  what.range = KeyRange::only(row);
  return {*connection_, wire::Scan{name_, std::move(what)}};
}

std::vector<Cells> Table::get_many(const std::vector<std::string>& rows, ScanSpec what) {
  std::vector<Cells> found(rows.size());
  if (rows.empty()) return found;
  for (const std::string& row : rows) check_row_key(row);
  what.range = {};
  what.reversed = false;
  size_t passed = 0;
  read_cells(Scanner(*connection_, wire::Scan{name_, std::move(what), std::nullopt, rows}),
             [&](std::string_view row, Cell cell) {
               while (!row.empty() && rows.at(passed++) != row) {
               }
               found.at(passed - 1).push_back(std::move(cell));
             });
  return found;
}

Scanner Table::scan(ScanSpec what, std::optional<uint64_t> row_limit) {
  return {*connection_, wire::Scan{name_, std::move(what), row_limit}};
}

uint64_t Table::count(ScanSpec what, const Progress& progress) {
  return connection_->call(wire::CountRows{name_, std::move(what)}, handler_for(progress)).rows;
}

std::vector<std::string> Client::tables() { return connection().call(wire::ListTables{}).tables; }

void Client::create_snapshot(std::string table, std::string snapshot) {
  connection().call(wire::CreateSnapshot{std::move(snapshot), std::move(table)});
}

std::vector<wire::SnapshotInfo> Client::snapshots() {
  return connection().call(wire::ListSnapshots{}).snapshots;
}

void Client::restore_snapshot(std::string snapshot) {
  connection().call(wire::RestoreSnapshot{std::move(snapshot)});
}

void Client::clone_snapshot(std::string snapshot, std::string new_table) {
  connection().call(wire::CloneSnapshot{std::move(snapshot), std::move(new_table)});
}

void Client::export_snapshot(std::string snapshot, const std::filesystem::path& new_folder) {
  if (is_remote()) return export_remotely(connection(), snapshot, std::filesystem::absolute(new_folder));
  connection().call(wire::ExportSnapshot{std::move(snapshot), std::filesystem::absolute(new_folder)});
}

std::string Client::import_snapshot(const std::filesystem::path& folder, std::string snapshot) {
  if (is_remote()) return import_remotely(connection(), folder, snapshot);
  return connection()
      .call(wire::ImportSnapshot{std::filesystem::absolute(folder), std::move(snapshot)})
      .snapshot;
}

void Client::drop_snapshot(std::string snapshot) {
  connection().call(wire::DropSnapshot{std::move(snapshot)});
}
std::vector<std::string> Client::check() { return connection().call(wire::CheckStore{}).faults; }

wire::JobStatus Client::run(const wire::RunJob& job, const JobObserver& observer) {
  const auto launch = [&](const wire::RunJob& request) { return run_as_it_is(request, observer); };
  return is_remote() ? run_remotely(connection(), job, false, observer, launch) : launch(job);
}

wire::JobStatus Client::start(const wire::RunJob& job) {
  const auto launch = [&](const wire::RunJob& request) { return start_as_it_is(request); };
  return is_remote() ? run_remotely(connection(), job, true, {}, launch) : launch(job);
}

wire::JobStatus Client::run_as_it_is(const wire::RunJob& job, const JobObserver& observer) {
  std::optional<uint64_t> id;
  bool killed = false;
  const auto on_status = [&](const wire::Frame& frame) {
    const auto status = frame.as<wire::JobStatus>();
    id = status.id;
    if (observer.progress) observer.progress(status);
  };
  const auto kill_if_asked = [&] {
    if (killed || !id || !observer.should_kill || !observer.should_kill()) return;
    connection().send(wire::KillJob{*id});
    killed = true;
  };
  try {
    return connection().send(job, on_status).wait({kill_if_asked});
  } catch (const Error& error) {
    if (!id) throw;
    throw Error(error.code(),
                error.what() + ("; `rowmill job " + std::to_string(*id) + "` tells how it ended"));
  }
}

wire::JobStatus Client::start_as_it_is(const wire::RunJob& job) {
  wire::JobStatus status;
  auto running =
      connection().send(job, [&](const wire::Frame& frame) { status = frame.as<wire::JobStatus>(); });
  struct UnderWay {};
  try {
    status = running.wait({[&] {
      if (status.state != wire::JobState::planning) throw UnderWay{};
    }});
  } catch (const UnderWay&) {
    connection().call(wire::DetachJob{status.id});
  }
  return status;
}

wire::JobStatus Client::await(uint64_t job, const std::function<void(const wire::JobStatus&)>& progress) {
  return connection().call(wire::WatchJob{job}, [&](const wire::Frame& frame) {
    if (progress) progress(frame.as<wire::JobStatus>());
  });
}

wire::JobStatus Client::kill(uint64_t job) {
  connection().call(wire::KillJob{job});
  return await(job);
}

wire::JobStatus Client::job(uint64_t id) { return connection().call(wire::ListJobs{id}).jobs.at(0); }
std::string Client::job_log(uint64_t id) { return connection().call(wire::ReadJobLog{id}).text; }
std::vector<wire::JobStatus> Client::jobs() { return connection().call(wire::ListJobs{}).jobs; }
std::vector<wire::PluginInfo> Client::plugins() { return connection().call(wire::ListPlugins{}).plugins; }
wire::NodeStatus Client::status() { return connection().call(wire::GetStatus{}); }

void Client::grant(std::string name, wire::Role role, std::string public_key) {
  connection().call(wire::Grant{std::move(name), role, std::move(public_key)});
}

void Client::revoke(std::string name) { connection().call(wire::Revoke{std::move(name)}); }
std::vector<wire::Grant> Client::grants() { return connection().call(wire::ListGrants{}).grants; }

}  // namespace rowmill::client
