#include "actors/cluster/reads.hpp"

#include <algorithm>
#include <set>

#include "actors/catalog/hidden_tables.hpp"
#include "actors/cluster/copy_folder.hpp"
#include "actors/cluster/pin_host.hpp"
#include "actors/cluster/table_stream.hpp"
#include "storage/filter/filter.hpp"

namespace rowmill::cluster {
namespace {

using catalog::SnapshotPtr;
using catalog::Table;
using catalog::TablePtr;

// A node counts its regions in this many requests at most, so that there is progress to show.
constexpr size_t count_steps = 20;
// That wait at one time for their first page, on a thread each.
constexpr size_t most_patient_scans = 256;

TablePtr readable_table(Cluster& cluster, const View& view, const wire::Scan& request) {
  TablePtr table = table_named(cluster, view, request.table);
  table->check_enabled();
  actors::check_request(*table, request);
  return table;
}

TablePtr state_in(const View& view, const Table& table) {
  if (TablePtr current = view.table(table.id)) return current;
  throw Error(ErrorCode::not_found, table.title() + " has been dropped");
}

// Those of a multi-get, or the first that a scan reads; in key order.
std::set<size_t> first_regions(const Table& table, const wire::Scan& request) {
  std::set<size_t> indexes;
  for (const std::string& row : request.rows) indexes.insert(table.region_of(row));
  if (!indexes.empty()) return indexes;
  const KeyRange& range = request.scan.range;
  if (!request.scan.reversed) return {table.region_of(range.start)};
  if (range.stop.empty()) return {table.regions.size() - 1};
  const size_t index = table.region_of(range.stop);
  return {table.regions[index].range.start == range.stop ? index - 1 : index};
}

uint64_t count_in_order(Cluster& cluster, const ViewPtr& view, const TablePtr& table, const ScanSpec& scan) {
  TableScan pages(cluster, view, table, {.scan = scan});
  uint64_t rows = 0;
  for (bool is_last = false; !is_last; rows += rows_in(pages.take_page())) is_last = pages.read_ahead();
  return rows;
}

uint64_t count_on_all_nodes(Cluster& cluster, const View& view, const Table& table, const ScanSpec& scan,
                            const actors::Progress& progress) {
  const std::vector<RegionId> regions = table.region_ids(scan.range);
  const auto pins = pin_primaries(cluster, view, table, regions);
  std::map<NodeId, std::vector<const KeyRange*>> shares;
  size_t steps = 0;
  for (const auto& region :
       std::span(table.regions).subspan(table.region_of(scan.range.start), regions.size())) {
    auto& share = shares[primary_of(view, table, region.id)];
    share.push_back(&region.range);
    steps = std::clamp(share.size(), steps, count_steps);
  }
  uint64_t rows = 0;
  for (size_t step = 0; step < steps; ++step) {
    if (step > 0) progress(step, steps);
    std::vector<std::future<Outcome<wire::RowCount>>> counts;
    for (const auto& [node, share] : shares) {
      const size_t begin = share.size() * step / steps;
      const size_t end = share.size() * (step + 1) / steps;
      if (begin == end) continue;
      CountPinned request{.scan = scan};
      request.scan.range = scan.range.intersect({share[begin]->start, share[end - 1]->stop});
      counts.push_back(pins.at(node)->send(std::move(request)));
    }
    for (auto& count : counts) rows += succeeded(count).reply.rows;
  }
  return rows;
}

// A snapshot of some rows, and what keeps its files on this node.
class Gathered {
 public:
  Gathered(Cluster& cluster, const View& view, const catalog::Catalog::Rows& wanted, int64_t now)
      : cluster_(cluster), range_(wanted.range) {
    const TablePtr table = state_in(view, *wanted.table);
    snapshot_ = {table->schema, now};
    std::vector<RegionId> own;
    std::vector<RegionId> foreign;
    for (const RegionId region : table->region_ids(range_)) {
      const Placement* placement = view.placement(region);
      const bool is_here = placement != nullptr && storage::has_node(placement->set.in_sync, cluster.self());
      (is_here ? own : foreign).push_back(region);
    }
    pins_ = pin_primaries(cluster, view, *table, foreign);
    if (own.empty()) return;
    own_ = cluster.pin(pin_of(view, *table, std::move(own)));
    snapshot_.regions = own_->regions;
  }

  const storage::TableSnapshot& copy_files() {
    for (const auto& [node, pin] : std::exchange(pins_, {})) {
      auto coming = pin->send(ShipPinned{.range = range_});
      storage::ShippedSnapshot shipped{.regions = succeeded(coming).reply.regions};
      fetch(node, shipped);
      const SnapshotPtr opened = storage::open_shipped(Environment::system(), std::move(shipped));
      std::ranges::copy(opened->regions, std::back_inserter(snapshot_.regions));
    }
    std::ranges::sort(snapshot_.regions, {},
                      [](const storage::RegionSnapshot& region) -> auto& { return region.range.start; });
    return snapshot_;
  }

 private:
  void fetch(NodeId node, storage::ShippedSnapshot& shipped) {
    if (!folder_) folder_.emplace(cluster_.folder());
    std::map<std::string, std::string> copies;
    for (storage::ShippedRegion& region : shipped.regions) {
      for (storage::ShippedLayer& layer : region.layers) {
        std::string& copy = copies[layer.path];
        if (copy.empty()) {
          copy = folder_->new_file();
          cluster_.files().fetch(node, layer.path, copy, false);
        }
        layer.path = copy;
      }
    }
  }

  Cluster& cluster_;
  KeyRange range_;
  std::map<NodeId, RemotePinPtr> pins_;
  SnapshotPtr own_;
  std::optional<CopyFolder> folder_;
  storage::TableSnapshot snapshot_;
};

}  // namespace

TablePtr table_named(Cluster& cluster, const View& view, std::string_view name) {
  const auto found = view.tables.find(plain_table_name(name));
  if (found != view.tables.end() && !catalog::is_hidden(name)) return found->second;
  if (const std::optional<Error> trouble = cluster.trouble())
    throw Error(ErrorCode::unavailable, trouble->what())
        .within("cannot tell whether there is a table " + quote(name));
  throw catalog::no_such_table(name);
}

bool has_rows(Cluster& cluster, const Table& table) {
  bool found = false;
  cluster.persist([&](const ViewPtr& view) {
    Reading reading{cluster, view, state_in(*view, table)};
    found =
        !RangeStream(reading, {.scan = {.filters = {"FirstKeyOnlyFilter() AND KeyOnlyFilter()"}}, .limit = 1})
             .next()
             .empty();
  });
  return found;
}

std::vector<SnapshotPtr> gather_snapshots(Cluster& cluster, std::span<const catalog::Catalog::Rows> wanted) {
  std::vector<SnapshotPtr> snapshots;
  cluster.persist([&](const ViewPtr& view) {
    const int64_t now = Environment::system().now_milliseconds();
    std::vector<std::shared_ptr<Gathered>> pinned;
    for (const auto& rows : wanted) pinned.push_back(std::make_shared<Gathered>(cluster, *view, rows, now));
    snapshots.clear();
    for (const auto& gathered : pinned) snapshots.emplace_back(gathered, &gathered->copy_files());
  });
  return snapshots;
}

uint64_t count_rows(Cluster& cluster, const wire::CountRows& request, const actors::Progress& progress) {
  uint64_t rows = 0;
  cluster.persist([&](const ViewPtr& view) {
    const TablePtr table = readable_table(cluster, *view, {request.table, request.scan});
    const storage::Filter filter(request.scan.filters);
    ScanSpec scan = request.scan;
    scan.range = scan.range.intersect(filter.bounds());
    rows = filter.depends_on_earlier_rows() ? count_in_order(cluster, view, table, scan)
                                            : count_on_all_nodes(cluster, *view, *table, scan, progress);
  });
  return rows;
}

struct Reads::Task {
  wire::Scan request;
  actors::Reply reply;
  HandOver hand_over;
};

Reads::Reads(Cluster& cluster, size_t cores)
    : cluster_(cluster),
      host_(std::make_unique<PinHost>(cluster, cores)),
      patient_scans_(std::make_unique<TaskQueue>(cluster.pool(), most_patient_scans)) {}

Reads::~Reads() = default;

void Reads::scan(wire::Scan request, const actors::Reply& reply, HandOver hand_over) {
  auto task = std::make_shared<const Task>(std::move(request), reply, std::move(hand_over));
  try {
    if (actors::is_short(task->request) && !task->request.version && try_at_once(task)) return;
  } catch (const Error& failure) {
    if (failure.code() != ErrorCode::unavailable) throw;
  }
  scan_with_patience(std::move(task));
}

// Returns false unless one node may well have the whole result.
bool Reads::try_at_once(const std::shared_ptr<const Task>& task) {
  const wire::Scan& request = task->request;
  const ViewPtr view = cluster_.mirror().view();
  const TablePtr table = readable_table(cluster_, *view, request);
  ReadAtOnce asked{pin_of(*view, *table, {})};
  NodeId node = 0;
  bool covers_all = true;
  for (const size_t index : first_regions(*table, request)) {
    const auto& [region, range] = table->regions[index];
    const NodeId primary = primary_of(*view, *table, region);
    if (node != 0 && primary != node) return false;
    node = primary;
    asked.pin.regions.push_back(region);
    covers_all = !request.rows.empty() || request.scan.range.intersect(range) == request.scan.range;
  }
  asked.request = request;

  const auto done = [this, task, covers_all,
                     version = version_mark(*table)](const Outcome<PartPage>& outcome) {
    if (outcome.failure && outcome.failure->code() != ErrorCode::unavailable)
      return task->reply.fail(*outcome.failure);
    const PartPage& page = outcome.reply;
    if (page.is_last && (covers_all || rows_in(page.cells) == task->request.limit))
      return task->reply.send(wire::Page{page.cells, 0, version});
    scan_with_patience(task);
  };
  if (node == cluster_.self()) {
    host_->read_at_once(std::move(asked), done);
  } else {
    cluster_.peers().call(node, asked, done);
  }
  return true;
}

void Reads::scan_with_patience(std::shared_ptr<const Task> task) {
  patient_scans_->post([this, task = std::move(task)] {
    const wire::Scan& request = task->request;
    task->reply.guard([&] {
      std::shared_ptr<TableScan> pages;
      cluster_.persist([&](ViewPtr view) {
        TablePtr table = readable_table(cluster_, *view, request);
        const auto is_another = [&] { return request.version && request.version != version_mark(*table); };
        if (is_another()) {  // the scan may have begun on a node with a newer view
          view = cluster_.mirror().refresh();
          table = readable_table(cluster_, *view, request);
        }
        if (is_another()) throw scan_outdated(*table);
        pages = std::make_shared<TableScan>(cluster_, view, table, request);
      });
      if (!pages->read_ahead()) return task->hand_over(std::move(pages), task->reply);
      task->reply.send(wire::Page{pages->take_page(), 0, pages->version()});
    });
  });
}

}  // namespace rowmill::cluster
