// What all of rowmill's actors share. CAF carries messages within a process only; between processes they go
// over ZeroMQ.
#pragma once

#include <caf/actor.hpp>
#include <caf/actor_cast.hpp>
#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/send.hpp>

#include <rowmill/error.hpp>

#include <concepts>
#include <functional>

#include "kernel/wire/keys.hpp"
#include "kernel/wire/transport.hpp"

namespace rowmill::actors {

// The base of a message that never leaves its process, so that CAF needs no way to serialise it.
struct Local {};

// A frame from another process.
struct Arrival : Local {
  wire::Peer peer;
  wire::Frame frame;
  wire::Caller caller{};
};

// An actor's note to itself to go on, which lets other actors have the thread in between.
struct Continue : Local {};

// Sets CAF up with one queue of ready actors for `threads` threads, which sleep when it is empty.
void configure_scheduler(caf::actor_system_config& config, size_t threads);

// Has `actor` pass any exception of its handlers to `report`, and then quit.
void on_failure(caf::scheduled_actor& actor, std::function<void(const Error&)> report);

}  // namespace rowmill::actors

template <class Message>
  requires std::derived_from<Message, rowmill::actors::Local> || rowmill::HasFields<Message>
struct caf::allowed_unsafe_message_type<Message> : std::true_type {};
