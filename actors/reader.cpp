#include "actors/reader.hpp"

#include "actors/cluster/reads.hpp"

namespace rowmill::actors {
namespace {

class Reader final : public caf::event_based_actor {
 public:
  Reader(caf::actor_config& config, uint64_t scanner, LongScan scan, caf::actor master)
      : event_based_actor(config), scanner_(scanner), scan_(std::move(scan)), master_(std::move(master)) {}

  caf::behavior make_behavior() override {
    answer(scan_.reply);
    return {
        [this](const Asked<wire::NextPage>& asked) { answer(asked.reply); },
        [this](const Stop& /*stop*/) { quit(); },
    };
  }

 private:
  // It outlasts its last page, so that a request that is on its way still gets an answer.
  void answer(const Reply& reply) {
    reply.guard([&] {
      std::shared_ptr<Pages> pages = std::move(scan_.pages);
      if (!pages) throw Error(ErrorCode::not_found, "the scan has ended");
      const bool is_last = pages->read_ahead();
      reply.send(wire::Page{pages->take_page(), is_last ? 0 : scanner_, pages->version()});
      if (!is_last) scan_.pages = std::move(pages);
    });
    if (!scan_.pages) send(master_, ScanEnded{{}, reply.peer(), scanner_});
  }

  uint64_t scanner_;
  LongScan scan_;
  caf::actor master_;
};

uint64_t count(const Node& node, wire::CountRows request, const Progress& progress) {
  request.scan.reversed = false;
  if (node.cluster != nullptr) return cluster::count_rows(*node.cluster, request, progress);
  const catalog::TablePtr table = node.catalog.usable(request.table);
  check_request(*table, {.scan = request.scan});
  return count_rows(node.catalog.snapshot(*table, request.scan.range), request.scan, progress);
}

}  // namespace

caf::actor spawn_reader(caf::actor_system& system, uint64_t scanner, LongScan scan, caf::actor master) {
  return system.spawn<Reader, caf::detached>(scanner, std::move(scan), std::move(master));
}

caf::actor spawn_counter(caf::actor_system& system, const Node& node, Asked<wire::CountRows> asked) {
  const auto counter = [&node](const Asked<wire::CountRows>& task) {
    const auto progress = [&](uint64_t done, uint64_t total) {
      task.reply.send(wire::WorkProgress{done, total});
    };
    task.reply.guard([&] { task.reply.send(wire::RowCount{count(node, task.request, progress)}); });
  };
  return system.spawn<caf::detached>(counter, std::move(asked));
}

}  // namespace rowmill::actors
