#pragma once

#include <rowmill/error.hpp>

#include <cstdint>

#include "kernel/wire/keys.hpp"
#include "kernel/wire/messages.hpp"
#include "kernel/wire/transport.hpp"
#include "storage/store.hpp"

namespace rowmill::actors {

// The way back to the sender of one request. Any thread may use it.
class Reply {
 public:
  Reply(wire::Transport& transport, wire::Peer peer, uint64_t id, wire::Caller caller = {})
      : transport_(&transport), peer_(std::move(peer)), id_(id), caller_(caller) {}

  const wire::Peer& peer() const { return peer_; }
  const wire::Caller& caller() const { return caller_; }
  uint64_t id() const { return id_; }

  // Keeps the request's frame alive for as long as this or a copy is, so that it counts against the bytes
  // that the transport takes in.
  void hold(const wire::Frame& request) { request_ = request.owner(); }

  template <class Message>
  void send(const Message& message) const {
    transport_->send(peer_, wire::encode(id_, message));
  }

  void fail(const Error& error) const { send(wire::Failure{error.code(), error.what()}); }

  // Runs `work`, and answers with whatever it throws.
  template <class Work>
  void guard(const Work& work) const {
    try {
      work();
    } catch (const std::exception& failure) {
      fail(Error::from(failure));
    }
  }

  // A completion to be called `parts` times. After the last it answers Done, or with the first error.
  storage::Completion after(size_t parts, bool shows_progress) const;

 private:
  wire::Transport* transport_;
  wire::Peer peer_;
  uint64_t id_;
  wire::Caller caller_;
  std::shared_ptr<const void> request_;
};

}  // namespace rowmill::actors
