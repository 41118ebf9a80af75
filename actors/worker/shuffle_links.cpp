#include "actors/worker/shuffle_links.hpp"

#include <fmt/format.h>
#include <lz4.h>

#include <algorithm>

#include "storage/attempt.hpp"

namespace rowmill::actors {

wire::Frame Compressed::expand() const {
  Buffer frame;
  frame.resize(size);
  const int expanded =
      LZ4_decompress_safe(lz4.data(), frame.data(), static_cast<int>(lz4.size()), static_cast<int>(size));
  if (std::cmp_not_equal(expanded, size))
    throw Error(ErrorCode::damaged, "map output from another node cannot be decompressed");
  return frame_of(std::move(frame));
}

WorkerAddress ShuffleLinks::listen(const StartJob& job) {
  worker_ = job.worker;
  keys_ = {job.network.public_key, job.network.secret_key};
  if (job.plan.workers > 1) transport_.listen(folder_.endpoint(job.socket));
  return {job.host, job.socket, job.plan.hosts > 1 ? listen_on_a_port(job.network) : ""};
}

std::string ShuffleLinks::listen_on_a_port(const ShuffleNetwork& network) {
  for (unsigned port = network.first_port;; ++port) {
    std::string bound;
    const std::optional<Error> failure = storage::attempt([&] {
      bound = transport_.listen_securely(
          fmt::format("tcp://{}:{}", network.bound_host, port == 0 ? "*" : std::to_string(port)), keys_,
          [own = keys_.public_key](const std::string& key) { return key == own; });
    });
    if (!failure) return "tcp://" + network.advertised_host + bound.substr(bound.rfind(':'));
    if (port >= network.last_port)
      throw failure->within("a worker found no free port; each needs one of its node's worker ports");
  }
}

void ShuffleLinks::connect(const std::vector<WorkerAddress>& workers) {
  for (const WorkerAddress& other : workers) {
    if (links_.size() == worker_) {
      links_.emplace_back();
    } else if (other.host == workers[worker_].host) {
      links_.push_back({transport_.connect(folder_.endpoint(other.socket))});
    } else {
      links_.push_back({transport_.connect_securely(other.endpoint, keys_, keys_.public_key), true});
    }
  }
}

size_t ShuffleLinks::send(uint32_t worker, const Delivery& delivery) {
  const Link& link = links_[worker];
  Buffer frame = wire::encode(0, delivery);
  if (link.crosses_hosts && frame.size() <= LZ4_MAX_INPUT_SIZE) {
    scratch_.resize(frame.size());
    const auto size = static_cast<int>(frame.size());
    // Nothing comes of it unless the frame shrinks.
    if (const int shrunk = LZ4_compress_default(frame.data(), scratch_.data(), size, size); shrunk > 0) {
      frame = wire::encode(
          0, Compressed{static_cast<uint32_t>(size), scratch_.view().substr(0, static_cast<size_t>(shrunk))});
    }
  }
  const size_t bytes = frame.size();
  transport_.send(link.peer, std::move(frame));
  return bytes;
}

std::optional<uint32_t> ShuffleLinks::worker_at(const wire::Peer& peer) const {
  const auto link = std::ranges::find(links_, peer, &Link::peer);
  if (link == links_.end()) return std::nullopt;
  return static_cast<uint32_t>(link - links_.begin());
}

}  // namespace rowmill::actors
