#include "actors/worker/worker.hpp"

#include <fcntl.h>

#include <deque>

#include "actors/combiner.hpp"
#include "actors/job_messages.hpp"
#include "actors/mapper.hpp"
#include "actors/partitioner.hpp"
#include "actors/reducer.hpp"
#include "actors/scanner.hpp"
#include "actors/worker/shuffle_links.hpp"

namespace rowmill::actors {
namespace {

class Worker final : public caf::event_based_actor {
 public:
  Worker(caf::actor_config& config, wire::Transport& transport, const wire::StoreFolder& folder,
         wire::Peer daemon, Sentinel& sentinel)
      : event_based_actor(config),
        transport_(transport),
        links_(transport, folder),
        daemon_(std::move(daemon)),
        sentinel_(sentinel) {
    on_failure(*this, [this](const Error& error) { report(wire::Failure{error.code(), error.what()}); });
  }

  caf::behavior make_behavior() override {
    return {
        [this](const Arrival& arrival) { receive(arrival.peer, arrival.frame); },
        [this](const Disconnected& lost) {
          if (const auto worker = links_.worker_at(lost.peer)) report(LinkBroken{*worker});
          // In a partition the receiving end is the first to notice, and does not know whose link it was.
          if (!wire::public_key_of(lost.peer).empty()) report(LinkBroken{share_->worker()});
        },
        [this](Delivery& delivery) { deliver(std::move(delivery)); },
        [this](const Accepted& accepted) {
          if (accepted.sender) return transport_.send(*accepted.sender, wire::encode(0, accepted.receipt));
          send(partitioners_[accepted.receipt.lane], accepted.receipt);
        },
        [this](const Mapped& lane) {
          mapped_.survey.add(lane.survey);
          if (++mapped_lanes_ == partitioners_.size()) report(mapped_);
        },
        [this](AwaitsTurn reducer) {
          waiting_reducers_.push_back(reducer.number);
          give_turns();
        },
        [this](Finished& writer) {
          finished_.parts.merge(writer.parts);
          --busy_writers_;
          ++free_turns_;
          give_turns();
          report_if_finished();
        },
        [this](const wire::Failure& failure) { report(failure); },
    };
  }

 private:
  template <class Message>
  void report(const Message& message) {
    transport_.send(daemon_, wire::encode(0, message));
  }

  void receive(const wire::Peer& peer, const wire::Frame& frame) {
    if (frame.is<Delivery>()) {
      take_in(frame, peer);
    } else if (frame.is<Compressed>()) {
      take_in(frame.as<Compressed>().expand(), peer);
    } else if (frame.is<Receipt>()) {
      const auto receipt = frame.as<Receipt>();
      send(partitioners_.at(receipt.lane), receipt);
    } else if (frame.is<PlanJob>()) {
      plan(frame.as<PlanJob>().plan);
    } else if (frame.is<StartJob>()) {
      start(frame.as<StartJob>());
    } else if (frame.is<Shuffle>()) {
      shuffle(frame.as<Shuffle>());
    } else if (frame.is<wire::Failure>()) {
      report(frame.as<wire::Failure>());
    }
  }

  void plan(engine::JobPlan plan) {
    enter(plan);
    engine::Tally tally;
    engine::plan_with_plugins(plan, tally);
    report(JobPlanned{std::move(plan), tally.totals()});
  }

  void start(StartJob job) {
    enter(job.plan);
    if (!job.plan.declarations.is_map_only()) mapped_.address = links_.listen(job);
    share_ = std::make_shared<engine::JobShare>(std::move(job.plan), job.worker);
    sentinel_.follow(share_);
    const engine::JobPlan& plan = share_->plan();
    const Crew crew{share_, caf::actor_cast<caf::actor>(this)};
    if (plan.declarations.is_map_only()) {
      busy_writers_ = plan.lanes;
      for (uint32_t lane = 0; lane < plan.lanes; ++lane)
        scanners_.push_back(spawn_scanner(system(), crew, spawn_mapper(system(), crew, nullptr)));
      return;
    }

    for (uint32_t lane = 0; lane < plan.lanes; ++lane) {
      partitioners_.push_back(spawn_partitioner(system(), crew, lane));
      caf::actor mapper = spawn_mapper(system(), crew, spawn_combiner(system(), crew, partitioners_.back()));
      scanners_.push_back(spawn_scanner(system(), crew, std::move(mapper)));
    }
    for (uint32_t reducer = job.worker; reducer < plan.setup.reducers; reducer += plan.workers)
      reducers_[reducer] = spawn_reducer(system(), crew, reducer);
    busy_writers_ = reducers_.size();
    free_turns_ = plan.lanes;
    open_edges_ = size_t{plan.lanes} * plan.setup.reducers;
  }

  void shuffle(const Shuffle& order) {
    links_.connect(order.workers);
    for (const caf::actor& partitioner : partitioners_) send(partitioner, order);
  }

  void deliver(Delivery delivery) {
    if (!delivery.piece) --open_edges_;
    if (const auto local = reducers_.find(delivery.reducer); local != reducers_.end()) {
      send(local->second, Inbound{{}, std::move(delivery), std::nullopt});
    } else {
      const size_t bytes = links_.send(delivery.reducer % share_->plan().workers, delivery);
      if (delivery.piece) share_->count("SHUFFLE_REMOTE_BYTES", bytes);
    }
    report_if_finished();
  }

  // Runs are sent where the job does not fit in memory, so they go back to disk.
  void take_in(const wire::Frame& frame, const wire::Peer& peer) {
    auto delivery = frame.as<Delivery>();
    if (delivery.piece && delivery.piece->run) {
      if (!spill_) spill_.emplace(share_->open_spill());
      delivery.piece->records = spill_->park(delivery.piece->records);
    } else if (delivery.piece) {
      delivery.piece->records.owner = frame.owner();
    }
    send(reducers_.at(delivery.reducer), Inbound{{}, delivery, peer});
  }

  // A running reducer takes a lane's memory.
  void give_turns() {
    for (; free_turns_ > 0 && !waiting_reducers_.empty(); --free_turns_, waiting_reducers_.pop_front())
      send(reducers_.at(waiting_reducers_.front()), Continue{});
  }

  // The counters are final once this worker has written all, and its partitioners have sent all.
  void report_if_finished() {
    if (busy_writers_ > 0 || open_edges_ > 0) return;
    finished_.totals = share_->tally().totals();
    report(finished_);
  }

  // Relative paths, the job's own included, then mean what they mean to the user, and what it prints is
  // logged.
  void enter(const engine::JobPlan& plan) {
    if (std::exchange(has_entered_, true)) return;
    sentinel_.begin(plan.timeout_seconds);
    if (!plan.directory.empty() && ::chdir(plan.directory.c_str()) != 0)
      throw Error::from_errno("cannot enter " + plan.directory);
    const auto log = Descriptor::open(plan.log_file, O_WRONLY | O_CREAT | O_APPEND);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) ::dup2(log.get(), stream);
  }

  wire::Transport& transport_;
  ShuffleLinks links_;
  wire::Peer daemon_;
  Sentinel& sentinel_;
  bool has_entered_ = false;

  std::shared_ptr<engine::JobShare> share_;
  std::vector<caf::actor> scanners_;
  std::vector<caf::actor> partitioners_;
  std::map<uint32_t, caf::actor> reducers_;
  std::optional<engine::SpillFile> spill_;

  Mapped mapped_;
  size_t mapped_lanes_ = 0;
  size_t open_edges_ = 0;  // from a partitioner here to any reducer
  std::deque<uint32_t> waiting_reducers_;
  size_t free_turns_ = 0;
  size_t busy_writers_ = 0;  // reducers, or mappers if there are none
  Finished finished_;
};

}  // namespace

caf::actor spawn_worker(caf::actor_system& system, wire::Transport& transport,
                        const wire::StoreFolder& folder, wire::Peer daemon, Sentinel& sentinel) {
  return system.spawn<Worker>(transport, folder, std::move(daemon), sentinel);
}

}  // namespace rowmill::actors
