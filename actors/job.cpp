#include "actors/job.hpp"

#include <fmt/format.h>

#include <chrono>

#include "actors/daemon/job_run.hpp"
#include "actors/daemon/log.hpp"

namespace rowmill::actors {
namespace {

struct WorkerSaid : Local {
  uint32_t worker;
  wire::Frame frame;
};

struct WorkerEnded : Local {
  std::string how;
};

class Job final : public caf::event_based_actor {
 public:
  Job(caf::actor_config& config, const Node& node, Asked<wire::RunJob> asked, wire::JobStatus status,
      caf::actor master)
      : event_based_actor(config),
        node_(node),
        asked_(std::move(asked)),
        status_(std::move(status)),
        master_(std::move(master)) {}

  caf::behavior make_behavior() override {
    send(this, Continue{});
    return {
        [this](Continue /*go*/) {
          step([&] {
            run_.emplace(node_, asked_.request, status_,
                         [this](uint32_t worker) { return listener(worker); });
          });
        },
        [this](const WorkerSaid& said) { step([&] { run_->receive(said.worker, said.frame); }); },
        [this](const WorkerEnded& ended) {
          fail(wire::JobState::failed, "its worker process ended with " + ended.how);
        },
        [this](const Stop& stop) { fail(wire::JobState::killed, stop.reason); },
    };
  }

 private:
  WorkerProcess::Listener listener(uint32_t worker) {
    const auto self = caf::actor_cast<caf::actor>(this);
    return {
        [self, worker](wire::Frame frame) { caf::anon_send(self, WorkerSaid{{}, worker, std::move(frame)}); },
        [self](std::string how) { caf::anon_send(self, WorkerEnded{{}, std::move(how)}); }};
  }

  template <class Work>
  void step(const Work& work) {
    try {
      work();
    } catch (const std::exception& failure) {
      return fail(wire::JobState::failed, failure.what());
    }
    report();
    if (status_.ended()) end();
  }

  // By the time that the client hears of a failure, the job has left no trace.
  void fail(wire::JobState state, std::string error) {
    run_.reset();
    status_.state = state;
    status_.error = std::move(error);
    report();
    end();
  }

  void report() {
    status_.elapsed_milliseconds =
        (std::chrono::steady_clock::now() - started_) / std::chrono::milliseconds(1);
    node_.history.update(status_);
    asked_.reply.send(status_);
  }

  void end() {
    run_.reset();
    log_info(fmt::format("job {} ({}) ended after {} ms: {}", status_.id, escape(status_.job),
                         status_.elapsed_milliseconds,
                         status_.state == wire::JobState::succeeded ? "succeeded" : status_.error));
    send(master_, JobEnded{{}, status_.id});
    quit();
  }

  const Node& node_;
  Asked<wire::RunJob> asked_;
  wire::JobStatus status_;
  caf::actor master_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  std::optional<JobRun> run_;
};

}  // namespace

caf::actor spawn_job(caf::actor_system& system, const Node& node, Asked<wire::RunJob> asked,
                     wire::JobStatus status, caf::actor master) {
  return system.spawn<Job, caf::detached>(node, std::move(asked), std::move(status), std::move(master));
}

}  // namespace rowmill::actors
