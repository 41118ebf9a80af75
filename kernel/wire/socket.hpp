// What every user of a ZeroMQ socket here shares.
#pragma once

#include <zmq.hpp>

#include <rowmill/buffer.hpp>

#include "kernel/base/environment.hpp"
#include "kernel/wire/keys.hpp"

namespace rowmill::wire {

// Its queues have no limit, since requests and credits bound them, and closing it never waits.
zmq::socket_t make_socket(zmq::context_t& context, zmq::socket_type type);

// A socket that becomes readable whenever `watched` loses a connection.
zmq::socket_t watch_disconnects(zmq::context_t& context, zmq::socket_t& watched);

// Call it before the watcher closes, or else ZeroMQ's thread may wait for ever to report the next event.
void stop_watching(zmq::socket_t& watched);

// Make an unused socket a CURVE server or client, whose peer's death is noticed within a minute.
// listen_with_curve returns the endpoint as it was bound; the context needs a ZAP handler first.
std::string listen_with_curve(zmq::socket_t& socket, const std::string& endpoint, const KeyPair& own);
// It dials once. The result becomes readable when that fails or the connection ends: see read_ending.
zmq::socket_t dial_with_curve(zmq::context_t& context, zmq::socket_t& socket, const std::string& endpoint,
                              const Keys& keys);

enum class Ending : uint8_t {
  unreached,   // there was no connection
  unanswered,  // the other end did not finish the handshake
  denied,      // it does not admit the key
  broken,
};

// Takes the events that have come to a result of dial_with_curve, and keeps in `ending` how the connection
// would end now. True if it has.
bool read_ending(zmq::socket_t& events, Ending& ending);

// Neither copies the bytes.
zmq::message_t to_zmq(Buffer bytes);
SharedBytes from_zmq(zmq::message_t message);

}  // namespace rowmill::wire
