// rowmill-gateway NAME: runs one gateway plugin, so that the daemon need not. Only the daemon starts it.
#include <fmt/format.h>
#include <sys/prctl.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <csignal>
#include <mutex>

#include "actors/daemon/log.hpp"
#include "actors/gateway/network.hpp"
#include "actors/gateway/order.hpp"
#include "kernel/base/descriptor.hpp"
#include "kernel/base/environment.hpp"
#include "kernel/base/pack.hpp"

namespace rowmill::actors {
namespace {

// So that no client can fill the disk by way of the log.
constexpr int most_warnings_a_minute = 20;

class GatewayProcess {
 public:
  explicit GatewayProcess(GatewayOrder order)
      : order_(std::move(order)), allowed_(order_.allowed.begin(), order_.allowed.end()) {}

  [[noreturn]] void run() {
    std::vector<rowmill_pair> settings;
    settings.reserve(order_.settings.size());
    for (const auto& [name, value] : order_.settings) settings.push_back({to_abi(name), to_abi(value)});
    const rowmill_gateway_host host{
        .self = this,
        .store = to_abi(order_.store),
        .settings = settings.data(),
        .setting_count = settings.size(),
        .listener = gateway_listener_descriptor,
        .admits = [](void* self, int socket) { return static_cast<int>(of(self).admits(socket)); },
        .ready = [](void* self) { of(self).report(gateway_ready); },
        .warn = [](void* self, rowmill_bytes line) { of(self).warn(view(line)); },
        .fail = [](void* self, rowmill_bytes reason) { of(self).fail(view(reason)); }};
    try {
      loader::load_gateway(order_.plugin).serve(&host);
    } catch (const std::exception& failure) {
      fail(failure.what());
    }
    fail("it stopped serving");
  }

 private:
  static GatewayProcess& of(void* self) { return *static_cast<GatewayProcess*>(self); }

  bool admits(int socket) {
    try {
      const SocketAddress peer = SocketAddress::peer(socket);
      const auto has_peer = [&](const Network& network) { return network.contains(peer); };
      if (allowed_.empty() || std::ranges::any_of(allowed_, has_peer)) return true;
      warn(fmt::format("turned away {}, which is not in {}-allow", peer.text(), order_.name));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the peer has gone already
    }
    return false;
  }

  // Returns false if the daemon has had its report.
  bool report(std::string_view outcome) {
    const std::lock_guard lock(mutex_);
    const Descriptor pipe = std::move(report_);
    return pipe && ::write(pipe.get(), outcome.data(), std::min<size_t>(outcome.size(), PIPE_BUF)) > 0;
  }

  void warn(std::string_view line) {
    const std::lock_guard lock(mutex_);
    if (const auto now = std::chrono::steady_clock::now(); now >= minute_ends_) {
      minute_ends_ = now + std::chrono::minutes(1);
      warnings_left_ = most_warnings_a_minute;
    }
    if (warnings_left_ == 0) return;
    log_warning(fmt::format("{}: {}{}", order_.name, line,
                            --warnings_left_ == 0 ? " (no more of its warnings this minute)" : ""));
  }

  [[noreturn]] void fail(std::string_view reason) {
    if (!report(reason)) log_warning(fmt::format("{}: {}", order_.name, reason));
    ::_exit(1);
  }

  GatewayOrder order_;
  std::vector<Network> allowed_;
  std::mutex mutex_;
  Descriptor report_{gateway_report_descriptor};
  std::chrono::steady_clock::time_point minute_ends_;
  int warnings_left_ = 0;
};

}  // namespace
}  // namespace rowmill::actors

int main() {
  using namespace rowmill;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGPIPE, SIG_IGN);
  try {
    actors::start_log(true);
    auto order = from_packed<actors::GatewayOrder>(
        Environment::system().map(fmt::format("/proc/self/fd/{}", actors::gateway_order_descriptor)).bytes);
    // Otherwise the daemon ended before that signal was asked for.
    if (::getppid() == order.daemon) actors::GatewayProcess(std::move(order)).run();
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "rowmill-gateway: %s; only rowmill's daemon starts this program\n", failure.what());
  }
  return 1;
}
