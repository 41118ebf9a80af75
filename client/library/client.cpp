#include "client/library/client.hpp"

#include <algorithm>
#include <thread>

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

}  // namespace

Scanner::Scanner(Connection& connection, const wire::Scan& request) : connection_(connection) {
  accept(connection_.call(request));
}

Scanner::~Scanner() {
  try {
    if (id_ != 0) connection_.send(wire::CloseScan{id_});
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): with the daemon the scan has ended
  }
}

void Scanner::accept(wire::Page page) {
  ready_ = std::move(page.cells);
  id_ = page.scanner;
  if (id_ != 0) coming_ = connection_.send(wire::NextPage{id_});
}

std::optional<Batch> Scanner::next_page() {
  while (ready_.rows == 0) {
    if (id_ == 0) return std::nullopt;
    accept(coming_->wait());
  }
  return std::exchange(ready_, {});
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
  std::vector<RowMutations> rows(1);
  rows[0].row = std::move(row);
  rows[0].mutations.push_back(
      {CellKind::put, std::move(family), std::move(qualifier), timestamp, std::move(value)});
  write(std::move(rows)).wait();
}

void Table::remove(std::string row, std::vector<ColumnSelector> columns, std::optional<int64_t> timestamp) {
  // "Now" would spare versions dated in the future. A delete never hides a later write, whatever its date.
  constexpr int64_t latest_timestamp = timestamp_now - 1;
  for (const ColumnSelector& column : columns) check_family_name(column.family);
  if (columns.empty()) columns.emplace_back();
  std::vector<RowMutations> rows(1);
  rows[0].row = std::move(row);
  for (const ColumnSelector& column : columns) {
    rows[0].mutations.push_back({kind_of_delete(column.qualifier.has_value(), timestamp.has_value()),
                                 column.family, column.qualifier.value_or(""),
                                 timestamp.value_or(latest_timestamp)});
  }
  write(std::move(rows)).wait();
}

std::vector<Cell> Table::get(std::string_view row, ScanSpec what) {
  check_row_key(row);
  what.range = KeyRange::only(row);
  std::vector<Cell> cells;
  Scanner scanner = scan(std::move(what));
  while (const std::optional<Batch> page = scanner.next_page()) {
    for (uint32_t index = 0; index < page->rows; ++index) {
      const PageCell cell = page_cell(*page, index);
      cells.push_back(
          {std::string(cell.family), std::string(cell.qualifier), cell.timestamp, std::string(cell.value)});
    }
  }
  return cells;
}

Scanner Table::scan(ScanSpec what, std::optional<uint64_t> row_limit) {
  return {*connection_, wire::Scan{name_, std::move(what), row_limit}};
}

uint64_t Table::count(ScanSpec what, const Progress& progress) {
  return connection_->call(wire::CountRows{name_, std::move(what)}, handler_for(progress)).rows;
}

std::vector<std::string> Client::tables() { return connection().call(wire::ListTables{}).tables; }

wire::JobStatus Client::run(const wire::RunJob& job, const JobObserver& observer) {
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
  return connection().send(job, on_status).wait({kill_if_asked});
}

wire::JobStatus Client::kill(uint64_t job) {
  connection().call(wire::KillJob{job});
  // The last status goes only to the session that started the job.
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
    const std::vector<wire::JobStatus> known = jobs();
    const auto found = std::ranges::find(known, job, &wire::JobStatus::id);
    if (found == known.end()) throw Error(ErrorCode::not_found, "the daemon has forgotten the job");
    if (found->ended()) return *found;
  }
}

std::vector<wire::JobStatus> Client::jobs() { return connection().call(wire::ListJobs{}).jobs; }
std::vector<wire::PluginInfo> Client::plugins() { return connection().call(wire::ListPlugins{}).plugins; }
wire::NodeStatus Client::status() { return connection().call(wire::GetStatus{}); }

}  // namespace rowmill::client
