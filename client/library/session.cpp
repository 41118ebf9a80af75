#include "client/library/session.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <thread>

#include "kernel/base/installation.hpp"
#include "kernel/base/process.hpp"
#include "kernel/base/random.hpp"

namespace rowmill::client {
namespace {

namespace fs = std::filesystem;
using Lock = wire::StoreFolder::Lock;

// How often to look again at a daemon that is starting or ending.
constexpr std::chrono::milliseconds glance_interval{2};
// Other clients can use up a daemon before its starter has greeted it, but not this often.
constexpr int most_starts = 50;

fs::path log_of(const fs::path& folder) { return folder / "daemon.log"; }

std::string read_to_end(const Descriptor& pipe) {
  std::string text;
  std::array<char, 512> piece{};
  while (true) {
    const ssize_t size = TEMP_FAILURE_RETRY(::read(pipe.get(), piece.data(), piece.size()));
    if (size < 0) throw Error::from_errno("cannot hear from the daemon");
    if (size == 0) return text.substr(0, text.find_last_not_of('\n') + 1);
    text.append(piece.data(), static_cast<size_t>(size));
  }
}

// Returns once the daemon listens, or with the reason why it does not.
std::optional<std::string> launch_daemon(const fs::path& folder) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw Error::from_errno("cannot make a pipe");
  const Descriptor from_daemon(ends[0]);
  Descriptor to_client(ends[1]);
  const Descriptor log = Descriptor::open(log_of(folder), O_WRONLY | O_CREAT | O_APPEND);
  const pid_t daemon = launch({.program = daemon_program(),
                               .arguments = {"--data", folder.string(), "--on-demand"},
                               .descriptors = {{STDERR_FILENO, log.get()}, {3, to_client.get()}},
                               .new_session = true});
  to_client = Descriptor();

  std::string report = read_to_end(from_daemon);
  if (report == "ready") {
    // It may outlive the session, and must not stay a zombie of a program that runs on.
    std::thread([daemon] { TEMP_FAILURE_RETRY(::waitpid(daemon, nullptr, 0)); }).detach();
    return std::nullopt;
  }
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(daemon, &status, 0));
  if (!report.empty()) return report;
  return fmt::format("the daemon ended with {}; see {}", describe_exit(status), log_of(folder).string());
}

}  // namespace

CannotStart::CannotStart(const fs::path& folder, std::string reason)
    : Error(ErrorCode::failed, fmt::format("cannot open the store in {}: {}", folder.string(), reason)),
      reason_(std::move(reason)) {}

Session::Session(const fs::path& folder) : folder_(folder), client_id_(random_id()) { join(); }

void Session::join() {
  for (int starts = 0; starts < most_starts; std::this_thread::sleep_for(glance_interval)) {
    if (!daemon_is_there() && start_daemon()) ++starts;
    if (greet()) return;
  }
  throw Error(ErrorCode::unavailable,
              "the daemon keeps ending before it answers; see " + log_of(folder_->path()).string());
}

Session::~Session() {
  try {
    const wire::Farewell farewell = connection_->call(wire::Goodbye{});
    connection_.reset();
    if (farewell.ending && folder_) await_end(static_cast<pid_t>(farewell.pid));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): with the daemon the session has ended
  }
}

bool Session::daemon_is_there() const {
  return folder_->is_locked(Lock::store) || folder_->is_locked(Lock::resident);
}

bool Session::start_daemon() {
  folder_->lock(Lock::starting);
  const bool needed = !daemon_is_there();
  std::optional<std::string> failure;
  try {
    if (needed) failure = launch_daemon(folder_->path());
  } catch (const std::exception& cause) {
    failure = cause.what();
  }
  // Ours also fails if `serve` takes the store first, and then there is a daemon all the same.
  if (daemon_is_there()) failure.reset();
  folder_->unlock(Lock::starting);
  if (failure) throw CannotStart(folder_->path(), *failure);
  return needed;
}

bool Session::greet() {
  const auto require_daemon = [&] {
    if (!daemon_is_there()) throw Error(ErrorCode::unavailable, "the daemon has ended");
  };
  try {
    if (connection_) {
      connection_->redial();
    } else {
      connection_.emplace(folder_->endpoint(), [this] { join(); });
    }
    connection_->send(wire::Hello{client_id_}).wait({require_daemon, glance_interval});
    // ZeroMQ reconnects, so the answer may be that of a daemon after the one that dropped us.
    if (!connection_->lost()) return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unavailable) throw;
  }
  return false;
}

// The lock alone will not do, since the next daemon may take it at once; nor will the pid alone, which means
// something else in another container.
void Session::await_end(pid_t daemon) const {
  const Descriptor process(static_cast<int>(::syscall(SYS_pidfd_open, daemon, 0)));
  if (!process && errno == ESRCH) return;
  pollfd ended{.fd = process.get(), .events = POLLIN};
  while (::poll(&ended, 1, 20) <= 0 && folder_->is_locked(Lock::store)) {
  }
  // If it was our child, this program may end before the thread that reaps it has run.
  siginfo_t ignored{};
  ::waitid(P_PIDFD, static_cast<id_t>(process.get()), &ignored, WEXITED | WNOHANG);
}

}  // namespace rowmill::client
