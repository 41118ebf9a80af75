// Who may do what over TCP. docs/security.md is the manual.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "actors/daemon/node.hpp"
#include "actors/daemon/reply.hpp"
#include "kernel/wire/access_messages.hpp"

namespace rowmill::actors {

// The check on each connection and each frame that comes over TCP. It belongs to the transport's thread.
class Access {
 public:
  // `node_key` is the nodes' public key, which is also an administrator's.
  Access(Coordinator& coordinator, wire::Transport& transport, std::string node_key)
      : coordinator_(coordinator), transport_(transport), node_key_(std::move(node_key)) {}

  bool admits(const std::string& public_key) { return role_of(public_key).has_value(); }
  // The sender of a frame from a peer with a public key. Nothing if the frame has been answered here: it was
  // refused, or was about the connection itself.
  std::optional<wire::Caller> screen(const wire::Peer& peer, const wire::Frame& frame);

 private:
  // As of now, since a key may be revoked at any time.
  std::optional<wire::Role> role_of(std::string_view public_key);

  Coordinator& coordinator_;
  wire::Transport& transport_;
  std::string node_key_;
  std::map<std::string, std::string, std::less<>> entries_;  // by public key: where its grant was last seen
};

wire::Addresses list_addresses(Coordinator& coordinator);

// These wait for the coordinator.
wire::Done grant(const Node& node, const wire::Grant& request);
wire::Done revoke(const Node& node, const wire::Revoke& request);
wire::GrantList list_grants(const Node& node);

}  // namespace rowmill::actors
