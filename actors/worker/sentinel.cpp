#include "actors/worker/sentinel.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>

#include "actors/job_messages.hpp"
#include "kernel/base/process.hpp"
#include "storage/attempt.hpp"

namespace rowmill::actors {
namespace {

constexpr int ticks_per_second = 10;
// How long a crashed thread waits to be reported. The crash may have left a lock that the report needs.
constexpr unsigned report_seconds = 5;

constexpr off_t max_log_bytes = off_t{16} << 20;

struct Alarm {
  bool is_crash = false;  // or else the job begins
  int number = 0;         // a status as from waitpid, or the timeout
  const engine::CallWatch* thread = nullptr;
};

int alarm_pipe = -1;
pid_t worker_pid = 0;

void sound(const Alarm& alarm) { std::ignore = ::write(alarm_pipe, &alarm, sizeof alarm); }

// The daemon kills the process once it has the report. Until then this thread's stack must stay as it is.
void await_report(int status) {
  if (::getpid() != worker_pid) return;  // a child that the job forked
  sound({true, status, engine::CallWatch::find_for_this_thread()});
  ::sleep(report_seconds);
}

void on_crash(int number) {
  await_report(W_EXITCODE(0, number));
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void limit_log() {
  struct stat log{};
  if (::fstat(STDERR_FILENO, &log) != 0 || log.st_size <= max_log_bytes) return;
  constexpr std::string_view last_line = "\nthe log is full, and further lines are left out\n";
  std::ignore = ::write(STDERR_FILENO, last_line.data(), last_line.size());
  const auto nowhere = Descriptor::open("/dev/null", O_WRONLY);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) ::dup2(nowhere.get(), stream);
}

// A thread that the job started works for the call in progress, if there is only one.
std::string place_of(const engine::CallWatch* thread) {
  const std::span all = engine::CallWatch::all();
  const auto busy = std::ranges::find_if(all, &engine::CallWatch::is_in_timed_call);
  if (thread == nullptr && busy != all.end() &&
      std::ranges::count_if(all, &engine::CallWatch::is_in_timed_call) == 1)
    thread = &*busy;
  std::string place;
  if (thread != nullptr) storage::attempt([&] { place = thread->place(); });
  return place;
}

}  // namespace

Sentinel::Sentinel(wire::Transport& transport, wire::Peer daemon)
    : transport_(transport), daemon_(std::move(daemon)) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw Error::from_errno("cannot make a pipe");
  alarms_ = Descriptor(ends[0]);
  alarm_inlet_ = Descriptor(ends[1]);
  alarm_pipe = ends[1];
  worker_pid = ::getpid();
  struct sigaction action{};
  action.sa_handler = on_crash;
  action.sa_flags = SA_ONSTACK;
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS})
    ::sigaction(number, &action, nullptr);
  // The job sees EPIPE. Unlike SIG_IGN, a handler is not passed on to the programs that it starts.
  std::signal(SIGPIPE, [](int /*signal*/) {});
  ::on_exit([](int status, void* /*unused*/) { await_report(W_EXITCODE(status & 0xFF, 0)); }, nullptr);
}

void Sentinel::begin(uint32_t timeout_seconds) { sound({.number = static_cast<int>(timeout_seconds)}); }

void Sentinel::follow(std::shared_ptr<engine::JobShare> share) {
  const std::lock_guard lock(mutex_);
  share_ = std::move(share);
}

void Sentinel::watch(int lifeline) {
  while (true) {
    std::array<pollfd, 2> sources{{{lifeline, POLLIN}, {alarms_.get(), POLLIN}}};
    const int ready = ::poll(sources.data(), sources.size(), has_job_ ? 1000 / ticks_per_second : -1);
    if (sources[0].revents != 0) return;
    if (sources[1].revents != 0) hear_alarm();
    if (ready != 0) continue;
    report_progress();
    look_for_hang();
    limit_log();
  }
}

void Sentinel::hear_alarm() {
  Alarm alarm;
  if (::read(alarms_.get(), &alarm, sizeof alarm) != sizeof alarm) return;
  if (alarm.is_crash) {
    transport_.send(daemon_,
                    wire::encode(0, WorkerCrashed{place_of(alarm.thread), describe_exit(alarm.number)}));
  } else {
    has_job_ = true;
    timeout_seconds_ = static_cast<uint32_t>(alarm.number);
  }
}

void Sentinel::report_progress() {
  const std::lock_guard lock(mutex_);
  const auto progress = share_ ? WorkerProgress{share_->steps(), share_->tally().totals()} : WorkerProgress{};
  transport_.send(daemon_, wire::encode(0, progress));
}

// It counts ticks, not time, so that a process that was stopped is not taken to have hung.
void Sentinel::look_for_hang() {
  const std::span watches = engine::CallWatch::all();
  threads_.resize(watches.size());
  for (size_t index = 0; index < watches.size() && timeout_seconds_ != 0; ++index) {
    const engine::CallWatch& watch = watches[index];
    Stillness& still = threads_[index];
    if (!watch.is_in_timed_call() || watch.position() != still.position) {
      still = {watch.position(), 0};
    } else if (++still.ticks == uint64_t{timeout_seconds_} * ticks_per_second) {
      const std::string message = fmt::format(
          "{}: it hangs, with no progress for {} s; if it needs that long, give --timeout SECONDS or have "
          "the job call "
          "progress()",
          place_of(&watch), timeout_seconds_);
      transport_.send(daemon_, wire::encode(0, wire::Failure{ErrorCode::failed, message}));
    }
  }
}

}  // namespace rowmill::actors
