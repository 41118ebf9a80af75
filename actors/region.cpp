#include "actors/region.hpp"

namespace rowmill::actors {
namespace {

class Region final : public caf::event_based_actor {
 public:
  Region(caf::actor_config& config, const Node& node, storage::RegionId id, caf::actor master)
      : event_based_actor(config), node_(node), id_(id), master_(std::move(master)) {}

  caf::behavior make_behavior() override {
    return {
        [this](WriteRows& write) {
          node_.store.write(id_, write.request, std::move(write.rows), std::move(write.done));
        },
        [this](const Asked<wire::Scan>& asked) {
          asked.reply.guard([&] { scan(asked.request, asked.reply); });
        },
        [this](FlushRegion& flush) {
          flush.compact ? node_.store.compact(id_, std::move(flush.done))
                        : node_.store.flush(id_, std::move(flush.done));
        },
    };
  }

 private:
  void scan(const wire::Scan& request, const Reply& reply) {
    auto pager = std::make_shared<Pager>(node_.catalog, request);
    if (request.scan.range == KeyRange::only(request.scan.range.start) && pager->read_ahead()) {
      return reply.send(wire::Page{pager->take_page()});
    }
    send(master_, LongScan{{}, std::move(pager), reply});
  }

  const Node& node_;
  storage::RegionId id_;
  caf::actor master_;
};

}  // namespace

caf::actor spawn_region(caf::actor_system& system, const Node& node, storage::RegionId region,
                        caf::actor master) {
  return system.spawn<Region>(node, region, std::move(master));
}

}  // namespace rowmill::actors
