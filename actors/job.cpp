#include "actors/job.hpp"

#include <chrono>

#include "actors/daemon/job_supervisor.hpp"

namespace rowmill::actors {
namespace {

struct WorkerSaid : Local {
  storage::CommitId run;
  uint64_t serial;
  wire::Frame frame;
};

class Job final : public caf::event_based_actor {
 public:
  Job(caf::actor_config& config, const Node& node, JobStart start, caf::actor master)
      : event_based_actor(config), master_(std::move(master)) {
    supervisor_.emplace(node, std::move(start), [this](storage::CommitId run) { return inbox(run); });
  }

  caf::behavior make_behavior() override {
    send(this, Continue{});
    return {
        [this](Continue tick) {
          supervisor_->tick();
          delayed_send(this, std::chrono::seconds(1), tick);
          quit_if_ended();
        },
        [this](const WorkerSaid& said) {
          supervisor_->receive(said.run, said.serial, said.frame);
          quit_if_ended();
        },
        [this](const Stop& stop) {
          supervisor_->kill(stop.reason);
          quit_if_ended();
        },
    };
  }

 private:
  JobHost::Inbox inbox(storage::CommitId run) {
    return [self = caf::actor_cast<caf::actor>(this), run](uint64_t serial, wire::Frame frame) {
      caf::anon_send(self, WorkerSaid{{}, run, serial, std::move(frame)});
    };
  }

  void quit_if_ended() {
    const JobRecord& job = supervisor_->job();
    if (!job.status.ended()) return;
    send(master_, JobEnded{{}, job.status.id, job.commit});
    supervisor_.reset();
    quit();
  }

  caf::actor master_;
  std::optional<JobSupervisor> supervisor_;
};

}  // namespace

caf::actor spawn_job(caf::actor_system& system, const Node& node, JobStart start, caf::actor master) {
  return system.spawn<Job, caf::detached>(node, std::move(start), std::move(master));
}

}  // namespace rowmill::actors
