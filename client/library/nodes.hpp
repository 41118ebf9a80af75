#pragma once

#include <memory>
#include <string>
#include <vector>

#include "client/library/link.hpp"
#include "client/library/remote.hpp"
#include "kernel/wire/access_messages.hpp"

namespace rowmill::client {

// The nodes of a store that is reached over TCP: those that were named, and those that they have told of.
class Nodes {
 public:
  // Throws if an address is malformed, or the key file cannot be used.
  explicit Nodes(const Remote& remote);

  // A link with a session on it, to whichever node answers first. They are dialled in turn, starting after
  // the last one that was used, and a slow one does not hold up the next. Uses the request ids `id` and
  // `id + 1`. Throws `denied` or `unavailable`, with each node's reason, within a few seconds.
  std::unique_ptr<Link> reach(zmq::context_t& context, uint64_t id);

  void learn(const wire::Addresses& known);

  // The address that reach() last returned a link to.
  const std::string& current() const { return current_; }
  size_t size() const { return addresses_.size(); }
  bool is_cluster() const { return is_cluster_; }

 private:
  struct Attempt;

  // True once the node has opened the session. Throws why it will not.
  bool hear(Attempt& attempt);

  std::string key_file_;
  wire::Keys keys_;
  uint64_t client_id_;
  std::vector<std::string> addresses_;
  std::string current_;
  bool is_cluster_ = false;
  bool has_been_reached_ = false;
};

}  // namespace rowmill::client
