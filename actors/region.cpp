#include "actors/region.hpp"

#include <caf/skip.hpp>

namespace rowmill::actors {
namespace {

// Asks a region that has been split to let one of its halves begin.
struct HandOver : Local {
  caf::actor successor;
};

class Region final : public caf::event_based_actor {
 public:
  Region(caf::actor_config& config, const Node& node, storage::RegionId id, caf::actor master, bool waits)
      : event_based_actor(config), node_(node), id_(id), master_(std::move(master)), waits_(waits) {}

  caf::behavior make_behavior() override {
    if (!waits_) return serving();
    set_default_handler(caf::skip);
    return {[this](Continue /*go*/) { become(serving()); }};
  }

 private:
  caf::behavior serving() {
    return {
        [this](const Asked<wire::Scan>& asked) {
          asked.reply.guard([&] { scan(asked.request, asked.reply); });
        },
        [this](WriteRows& write) {
          node_.store.write(id_, write.request, std::move(write.rows), std::move(write.done));
        },
        [this](OperateOnRows& work) {
          node_.store.write(id_, work.request, std::move(work.operations), std::move(work.done));
        },
        [this](FlushRegion& flush) {
          flush.compact ? node_.store.compact(id_, std::move(flush.done))
                        : node_.store.flush(id_, std::move(flush.done));
        },
        [this](const HandOver& order) { send(order.successor, Continue{}); },
    };
  }

  void scan(const wire::Scan& request, const Reply& reply) {
    const catalog::TablePtr table = node_.catalog.usable(request.table);
    check_request(*table, request);
    auto pager = std::make_shared<Pager>(node_.catalog.snapshot(*table, range_of(request)), request);
    if (is_short(request) && pager->read_ahead()) return reply.send(wire::Page{pager->take_page()});
    send(master_, LongScan{{}, std::move(pager), reply});
  }

  const Node& node_;
  storage::RegionId id_;
  caf::actor master_;
  bool waits_;
};

}  // namespace

RegionActors::RegionActors(caf::actor_system& system, const Node& node, caf::actor master)
    : system_(system), node_(node), master_(std::move(master)) {}

const caf::actor& RegionActors::of(const catalog::TablePtr& table, size_t index) {
  Routes& routes = tables_[table->id];
  if (routes.table != table) follow_change(routes, table);
  caf::actor& actor = routes.actors[index];
  if (!actor) actor = spawn(table->regions[index].id, nullptr);
  return actor;
}

// An actor that nothing refers to ends once it has done what it was sent.
void RegionActors::forget_dropped() {
  std::erase_if(tables_, [&](const auto& entry) {
    const catalog::TablePtr table = node_.catalog.find(entry.second.table->name);
    return !table || table->id != entry.first;
  });
}

void RegionActors::stop_all() {
  tables_.clear();
  master_ = nullptr;
}

void RegionActors::follow_change(Routes& routes, const catalog::TablePtr& table) {
  std::vector<caf::actor> actors(table->regions.size());
  for (size_t index = 0; routes.table && index < actors.size(); ++index) {
    const catalog::Table::Region& region = table->regions[index];
    const size_t before = routes.table->region_of(region.range.start);
    const caf::actor& actor = routes.actors[before];
    actors[index] = !actor || routes.table->regions[before].id == region.id ? actor : spawn(region.id, actor);
  }
  routes = {table, std::move(actors)};
}

caf::actor RegionActors::spawn(storage::RegionId region, const caf::actor& predecessor) {
  caf::actor actor = system_.spawn<Region>(node_, region, master_, predecessor != nullptr);
  if (predecessor) caf::anon_send(predecessor, HandOver{{}, actor});
  return actor;
}

}  // namespace rowmill::actors
