#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "actors/engine/call_watch.hpp"
#include "actors/engine/job_share.hpp"
#include "kernel/base/descriptor.hpp"
#include "kernel/wire/transport.hpp"

namespace rowmill::actors {

// A worker's thread that runs no job code, and so can tell the daemon of progress, of a call that hangs and
// of one that has crashed, with the record that it was on. There is one in a process.
class Sentinel {
 public:
  // Takes over the signals of a crash.
  Sentinel(wire::Transport& transport, wire::Peer daemon);

  // Any thread may call these two. A timeout of 0 is none.
  void begin(uint32_t timeout_seconds);
  void follow(std::shared_ptr<engine::JobShare> share);

  // Returns when `lifeline` is closed.
  void watch(int lifeline);

 private:
  struct Stillness {
    engine::CallWatch::Position position;
    uint64_t ticks = 0;
  };

  void hear_alarm();
  void report_progress();
  void look_for_hang();

  wire::Transport& transport_;
  wire::Peer daemon_;
  Descriptor alarms_;
  Descriptor alarm_inlet_;
  bool has_job_ = false;
  uint32_t timeout_seconds_ = 0;
  std::vector<Stillness> threads_;
  std::mutex mutex_;
  std::shared_ptr<engine::JobShare> share_;
};

}  // namespace rowmill::actors
