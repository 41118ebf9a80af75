#include "actors/worker/worker.hpp"

#include <chrono>
#include <filesystem>

#include "actors/combiner.hpp"
#include "actors/job_messages.hpp"
#include "actors/mapper.hpp"
#include "actors/partitioner.hpp"
#include "actors/reducer.hpp"
#include "actors/scanner.hpp"

namespace rowmill::actors {
namespace {

constexpr std::chrono::milliseconds progress_interval{100};

class Worker final : public caf::event_based_actor {
 public:
  Worker(caf::actor_config& config, wire::Transport& transport, const wire::StoreFolder& folder,
         wire::Peer daemon)
      : event_based_actor(config), transport_(transport), folder_(folder), daemon_(std::move(daemon)) {
    on_failure(*this, [this](const Error& error) { report(wire::Failure{error.code(), error.what()}); });
  }

  caf::behavior make_behavior() override {
    return {
        [this](const Arrival& arrival) { receive(arrival.peer, arrival.frame); },
        [this](Delivery& delivery) { deliver(std::move(delivery)); },
        [this](const Accepted& accepted) {
          if (accepted.sender) return transport_.send(*accepted.sender, wire::encode(0, accepted.receipt));
          send(partitioners_[accepted.receipt.lane], accepted.receipt);
        },
        [this](const Mapped& lane) {
          mapped_.samples.insert(mapped_.samples.end(), lane.samples.begin(), lane.samples.end());
          if (++mapped_lanes_ == partitioners_.size()) report(mapped_);
        },
        [this](Reduced& reducer) {
          reduced_.files.merge(reducer.files);
          report_if_reduced();
        },
        [this](const wire::Failure& failure) { report(failure); },
        [this](Continue /*tick*/) {
          report(WorkerProgress{share_->steps(), share_->tally().totals()});
          delayed_send(this, progress_interval, Continue{});
        },
    };
  }

 private:
  template <class Message>
  void report(const Message& message) {
    transport_.send(daemon_, wire::encode(0, message));
  }

  void receive(const wire::Peer& peer, const wire::Frame& frame) {
    if (frame.is<Delivery>()) {
      auto delivery = frame.as<Delivery>();
      if (delivery.piece) delivery.piece->records.owner = frame.owner();
      send(reducers_.at(delivery.reducer), Inbound{{}, delivery, peer});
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
    enter(plan.directory);
    engine::Tally tally;
    engine::plan_with_plugins(plan, tally);
    report(JobPlanned{std::move(plan), tally.totals()});
  }

  void start(StartJob job) {
    enter(job.plan.directory);
    sockets_ = std::move(job.sockets);
    share_ = std::make_shared<engine::JobShare>(std::move(job.plan), job.worker);
    const engine::JobPlan& plan = share_->plan();
    if (plan.workers > 1) transport_.listen(folder_.endpoint(sockets_[job.worker]));

    const Crew crew{share_, caf::actor_cast<caf::actor>(this)};
    for (uint32_t lane = 0; lane < plan.lanes; ++lane) {
      partitioners_.push_back(spawn_partitioner(system(), crew, lane));
      caf::actor mapper = spawn_mapper(system(), crew, spawn_combiner(system(), crew, partitioners_.back()));
      scanners_.push_back(spawn_scanner(system(), crew, std::move(mapper)));
    }
    for (uint32_t reducer = job.worker; reducer < plan.reducers; reducer += plan.workers) {
      reducers_[reducer] = spawn_reducer(system(), crew, reducer);
    }
    delayed_send(this, progress_interval, Continue{});
  }

  void shuffle(const Shuffle& order) {
    for (uint32_t worker = 0; worker < sockets_.size(); ++worker) {
      peers_.push_back(worker == share_->worker() ? ""
                                                  : transport_.connect(folder_.endpoint(sockets_[worker])));
    }
    for (const caf::actor& partitioner : partitioners_) send(partitioner, order);
  }

  void deliver(Delivery delivery) {
    if (!delivery.piece) ++ended_edges_;
    if (const auto local = reducers_.find(delivery.reducer); local != reducers_.end()) {
      send(local->second, Inbound{{}, std::move(delivery), std::nullopt});
    } else {
      Buffer frame = wire::encode(0, delivery);
      if (delivery.piece) share_->tally().count("SHUFFLE_REMOTE_BYTES", static_cast<int64_t>(frame.size()));
      transport_.send(peers_[delivery.reducer % peers_.size()], std::move(frame));
    }
    report_if_reduced();
  }

  // The counters are final once this worker's reducers have finished and its partitioners have sent all.
  void report_if_reduced() {
    if (reduced_.files.size() < reducers_.size() ||
        ended_edges_ < partitioners_.size() * share_->plan().reducers)
      return;
    reduced_.totals = share_->tally().totals();
    report(reduced_);
  }

  // Relative paths, the job's own included, then mean what they mean to the user.
  static void enter(const std::string& directory) {
    if (!directory.empty() && ::chdir(directory.c_str()) != 0)
      throw Error::from_errno("cannot enter " + directory);
  }

  wire::Transport& transport_;
  const wire::StoreFolder& folder_;
  wire::Peer daemon_;

  std::shared_ptr<engine::JobShare> share_;
  std::vector<std::string> sockets_;
  std::vector<wire::Peer> peers_;
  std::vector<caf::actor> scanners_;
  std::vector<caf::actor> partitioners_;
  std::map<uint32_t, caf::actor> reducers_;

  Mapped mapped_;
  size_t mapped_lanes_ = 0;
  size_t ended_edges_ = 0;
  Reduced reduced_;
};

}  // namespace

caf::actor spawn_worker(caf::actor_system& system, wire::Transport& transport,
                        const wire::StoreFolder& folder, wire::Peer daemon) {
  return system.spawn<Worker>(transport, folder, std::move(daemon));
}

}  // namespace rowmill::actors
