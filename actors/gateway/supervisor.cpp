#include "actors/gateway/supervisor.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/wait.h>

#include <climits>
#include <condition_variable>
#include <csignal>

#include "actors/daemon/log.hpp"
#include "actors/daemon/memory_file.hpp"
#include "actors/gateway/network.hpp"
#include "kernel/base/environment.hpp"
#include "kernel/base/installation.hpp"
#include "kernel/base/pack.hpp"
#include "kernel/base/process.hpp"

namespace rowmill::actors {
namespace {

using namespace std::chrono_literals;

constexpr int patience_seconds = 30;
// The pause before a restart doubles while hosts keep ending sooner than the longest one.
constexpr std::chrono::milliseconds shortest_pause = 50ms;
constexpr std::chrono::milliseconds longest_pause = 5s;

// A running rowmill-gateway.
class Host {
 public:
  Host(const GatewayOrder& order, const Descriptor& listener) {
    const MemoryFile packed;
    Environment::system().create(packed.path())->append(to_packed(order).view());
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw Error::from_errno("cannot make a pipe");
    report_ = Descriptor(ends[0]);
    const Descriptor to_daemon(ends[1]);
    pid_ = launch({.program = daemon_program().replace_filename("rowmill-gateway"),
                   .arguments = {order.name},
                   .descriptors = {{STDERR_FILENO, STDERR_FILENO},
                                   {gateway_order_descriptor, packed.descriptor()},
                                   {gateway_report_descriptor, to_daemon.get()},
                                   {gateway_listener_descriptor, listener.get()}},
                   .new_session = true});
  }
  Host(const Host&) = delete;
  ~Host() {
    kill();
    TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
  }

  void kill() const { ::kill(pid_, SIGKILL); }

  void await_ready() const {
    pollfd readable{.fd = report_.get(), .events = POLLIN};
    if (TEMP_FAILURE_RETRY(::poll(&readable, 1, patience_seconds * 1000)) <= 0)
      throw Error(ErrorCode::failed, fmt::format("it did not start in {} seconds", patience_seconds));
    std::array<char, PIPE_BUF> text{};
    const ssize_t size = TEMP_FAILURE_RETRY(::read(report_.get(), text.data(), text.size()));
    if (size <= 0) throw Error(ErrorCode::failed, await_end());
    const std::string report(text.data(), static_cast<size_t>(size));
    if (report != gateway_ready) throw Error(ErrorCode::failed, report);
  }

  // Says how it ended. It is not reaped yet, so kill() cannot reach another process.
  std::string await_end() const {
    siginfo_t end{};
    TEMP_FAILURE_RETRY(::waitid(P_PID, static_cast<id_t>(pid_), &end, WEXITED | WNOWAIT));
    return "it ended with " +
           describe_exit(end.si_code == CLD_EXITED ? W_EXITCODE(end.si_status, 0) : end.si_status);
  }

 private:
  Descriptor report_;
  pid_t pid_ = 0;
};

void sleep_unless_stopped(std::chrono::milliseconds time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
}

}  // namespace

GatewaySupervisor::GatewaySupervisor(const std::string& name, const GatewayConfig& config,
                                     Descriptor listener, const std::filesystem::path& store,
                                     loader::PluginIndex& plugins)
    : listener_(std::move(listener)) {
  with_context(fmt::format("cannot start the {} gateway", name), [&] {
    order_ = {
        name,      plugins.pin(loader::PluginKind::gateway, name), store, config.allowed, config.settings,
        ::getpid()};
    std::future<void> start = started_.get_future();
    thread_ = std::jthread([this](const std::stop_token& stop) { supervise(stop); });
    start.get();
  });
  log_info(fmt::format("the {} gateway listens at {}", name, SocketAddress::local(listener_.get()).text()));
}

void GatewaySupervisor::supervise(const std::stop_token& stop) {
  bool has_started = false;
  for (auto pause = shortest_pause; !stop.stop_requested(); pause = std::min(2 * pause, longest_pause)) {
    const auto began = std::chrono::steady_clock::now();
    std::string ending;
    try {
      const Host host(order_, listener_);
      const std::stop_callback end_it(stop, [&] { host.kill(); });
      host.await_ready();
      if (!std::exchange(has_started, true)) started_.set_value();
      ending = host.await_end();
    } catch (const std::exception& failure) {
      if (!has_started) return started_.set_exception(std::current_exception());
      ending = failure.what();
    }
    if (stop.stop_requested()) return;
    log_warning(fmt::format("restarting the {} gateway: {}", order_.name, ending));
    if (std::chrono::steady_clock::now() - began > longest_pause) pause = shortest_pause;
    sleep_unless_stopped(pause, stop);
  }
}

}  // namespace rowmill::actors
