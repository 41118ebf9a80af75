#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "actors/job_messages.hpp"
#include "kernel/wire/store_folder.hpp"
#include "kernel/wire/transport.hpp"

namespace rowmill::actors {

// A frame on its way to another host.
struct Compressed {
  uint32_t size = 0;
  std::string_view lz4;
  ROWMILL_MESSAGE("compressed", size, lz4)

  wire::Frame expand() const;
};

// A worker's connections to the job's other workers: a local socket within its host, and CURVE beyond.
class ShuffleLinks {
 public:
  ShuffleLinks(wire::Transport& transport, const wire::StoreFolder& folder)
      : transport_(transport), folder_(folder) {}

  // Throws if none of the node's ports for workers is free.
  WorkerAddress listen(const StartJob& job);
  void connect(const std::vector<WorkerAddress>& workers);

  // Returns the bytes that travel.
  size_t send(uint32_t worker, const Delivery& delivery);
  // The worker that was dialled as `peer`, if any.
  std::optional<uint32_t> worker_at(const wire::Peer& peer) const;

 private:
  struct Link {
    wire::Peer peer;
    bool crosses_hosts = false;
  };

  std::string listen_on_a_port(const ShuffleNetwork& network);

  wire::Transport& transport_;
  const wire::StoreFolder& folder_;
  uint32_t worker_ = 0;
  wire::KeyPair keys_;
  std::vector<Link> links_;  // by worker
  Buffer scratch_;
};

}  // namespace rowmill::actors
