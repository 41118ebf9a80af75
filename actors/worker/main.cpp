// rowmill-worker FOLDER TOKEN THREADS: the process that runs one job's code. The daemon starts it and ends
// it.
#include <unistd.h>

#include <rowmill/types.hpp>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <span>

#include "actors/job_messages.hpp"
#include "actors/worker/worker.hpp"

namespace rowmill::actors {
namespace {

// A pipe whose other end only the daemon holds.
constexpr int lifeline = 3;

[[noreturn]] void work(const char* store, uint64_t token, size_t threads) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);  // the process is killed, and flushes nothing then
  ::unsetenv("GLIBC_TUNABLES");              // it suits this process, and not those that a job starts
  const wire::StoreFolder folder(store);
  wire::Transport transport;
  const wire::Peer daemon = transport.connect(folder.endpoint());
  caf::actor_system_config config;
  configure_scheduler(config, threads);
  caf::actor_system system(config);
  Sentinel sentinel(transport, daemon);
  const caf::actor worker = spawn_worker(system, transport, folder, daemon, sentinel);
  transport.start({[&](const wire::Peer& peer, wire::Frame frame) {
                     caf::anon_send(worker, Arrival{{}, peer, std::move(frame)});
                   },
                   [&](const wire::Peer& peer) { caf::anon_send(worker, Disconnected{{}, peer}); }});
  transport.send(daemon, wire::encode(0, WorkerReady{token}));

  // A job may be in an endless loop, so when the daemon has gone nothing is waited for. The processes that
  // the job started are in this one's group.
  sentinel.watch(lifeline);
  ::kill(-::getpid(), SIGKILL);
  ::_exit(0);
}

}  // namespace
}  // namespace rowmill::actors

int main(int argc, char** argv) {
  using namespace rowmill;
  try {
    const auto token = argc == 4 ? parse_number<uint64_t>(argv[2]) : std::nullopt;
    const auto threads = argc == 4 ? parse_number<size_t>(argv[3]) : std::nullopt;
    if (!token || !threads) throw Error(ErrorCode::invalid, "only rowmill's daemon starts this program");
    actors::work(argv[1], *token, *threads);
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "rowmill-worker: %s\n", failure.what());
    return 1;
  }
}
