#include "actors/job.hpp"

#include <fmt/format.h>

#include <chrono>

#include "actors/daemon/job_run.hpp"
#include "actors/daemon/log.hpp"

namespace rowmill::actors {
namespace {

struct WorkerSaid : Local {
  uint64_t process;
  wire::Frame frame;
};

struct WorkerEnded : Local {
  uint64_t process;
  std::string how;
};

class Job final : public caf::event_based_actor {
 public:
  Job(caf::actor_config& config, const Node& node, wire::RunJob request, Reply asker, JobRecord job,
      caf::actor master)
      : event_based_actor(config),
        node_(node),
        request_(std::move(request)),
        asker_(std::move(asker)),
        job_(std::move(job)),
        master_(std::move(master)),
        files_(std::in_place, node) {}

  caf::behavior make_behavior() override {
    send(this, Continue{});
    return {
        [this](Continue tick) {
          delayed_send(this, std::chrono::seconds(1), tick);
          step([&] {
            if (run_) return run_->tick();
            admit();
            run_.emplace(node_, request_, job_, *files_,
                         [this](uint64_t process) { return listener(process); });
          });
        },
        [this](const WorkerSaid& said) { step([&] { run_->receive(said.process, said.frame); }); },
        [this](const WorkerEnded& ended) { step([&] { run_->lose(ended.process, ended.how); }); },
        [this](const Stop& stop) { fail(wire::JobState::killed, stop.reason); },
    };
  }

 private:
  void admit() {
    files_->admit(request_, asker_);
    job_.folder = files_->output_folder();
    node_.history.set_folder(job_.status.id, job_.folder);
  }

  WorkerProcess::Listener listener(uint64_t process) {
    const auto self = caf::actor_cast<caf::actor>(this);
    return {
        [self, process](wire::Frame frame) {
          caf::anon_send(self, WorkerSaid{{}, process, std::move(frame)});
        },
        [self, process](std::string how) { caf::anon_send(self, WorkerEnded{{}, process, std::move(how)}); }};
  }

  template <class Work>
  void step(const Work& work) {
    try {
      work();
    } catch (const std::exception& failure) {
      return fail(wire::JobState::failed, failure.what());
    }
    job_.status.ended() ? end() : report();
  }

  // By the time that the client hears of a failure, the job has left no trace.
  void fail(wire::JobState state, std::string error) {
    run_.reset();
    job_.status.state = state;
    job_.status.error = files_->with_stream_names(std::move(error));
    end();
  }

  void report() {
    job_.status.elapsed_milliseconds =
        (std::chrono::steady_clock::now() - started_) / std::chrono::milliseconds(1);
    node_.history.update(job_.status);
  }

  void end() {
    const wire::JobStatus& status = job_.status;
    files_->end(status.state == wire::JobState::succeeded);
    files_.reset();
    mention_log();
    report();
    run_.reset();
    log_info(fmt::format("job {} ({}) ended after {} ms: {}", status.id, escape(status.job),
                         status.elapsed_milliseconds,
                         status.state == wire::JobState::succeeded ? "succeeded" : status.error));
    send(master_, JobEnded{{}, status.id, job_.commit});
    quit();
  }

  void mention_log() {
    const std::filesystem::path log = node_.history.log_file(job_.status.id);
    std::error_code missing;
    if (std::filesystem::file_size(log, missing) == 0) {
      std::filesystem::remove(log, missing);
    } else if (!missing) {
      job_.status.notes.push_back(
          fmt::format("`rowmill job {} --log` shows what the job logged", job_.status.id));
    }
  }

  const Node& node_;
  wire::RunJob request_;
  Reply asker_;
  JobRecord job_;
  caf::actor master_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  std::optional<JobFiles> files_;
  std::optional<JobRun> run_;
};

}  // namespace

caf::actor spawn_job(caf::actor_system& system, const Node& node, wire::RunJob request, Reply asker,
                     JobRecord job, caf::actor master) {
  return system.spawn<Job, caf::detached>(node, std::move(request), std::move(asker), std::move(job),
                                          std::move(master));
}

}  // namespace rowmill::actors
