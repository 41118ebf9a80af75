#include "actors/stage.hpp"

#include "kernel/wire/messages.hpp"

namespace rowmill::actors {
namespace {

constexpr size_t window_bytes = size_t{512} << 10;
// However small a batch is, it may be slow to map. This keeps one lane from taking work far ahead.
constexpr size_t least_cost = window_bytes / 2;

}  // namespace

CrewMember::CrewMember(caf::actor_config& config, Crew crew)
    : event_based_actor(config), crew_(std::move(crew)) {
  on_failure(*this, [this](const Error& error) {
    caf::anon_send(worker(), wire::Failure{error.code(), error.what()});
  });
}

Stage::Stage(caf::actor_config& config, Crew crew, caf::actor downstream)
    : CrewMember(config, std::move(crew)),
      downstream_(std::move(downstream)),
      outlet_(window_bytes),
      spill_(share().open_spill()) {}

caf::behavior Stage::make_behavior() {
  advance();
  return {
      [this](const Records& records) {
        upstream_ = caf::actor_cast<caf::actor>(current_sender());
        owed_ += records.cost;
        process(records);
        advance();
      },
      [this](Credit credit) {
        outlet_.grant(credit.cost);
        advance();
      },
      [this](EndOfRecords /*end*/) {
        finish();
        end();
        advance();
      },
  };
}

void Stage::pass_on(Batch batch, uint32_t split) {
  if (outlet_.backlog() > share().plan().budget().backlog_bytes) batch = spill_.park(batch);
  const size_t cost = std::max(batch.bytes(), least_cost);
  outlet_.push({{}, std::move(batch), split, cost}, cost);
}

void Stage::end() { ended_ = true; }

void Stage::advance() {
  do {
    outlet_.release([this](Records records, size_t /*cost*/) { send(downstream_, std::move(records)); });
  } while (!ended_ && outlet_.has_room() && produce());
  if (!outlet_.empty()) return;
  if (owed_ > 0) send(upstream_, Credit{{}, std::exchange(owed_, 0)});
  if (ended_) {
    if (downstream_) send(downstream_, EndOfRecords{});
    quit();
  }
}

}  // namespace rowmill::actors
