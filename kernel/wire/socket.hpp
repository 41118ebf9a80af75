// What every user of a ZeroMQ socket here shares.
#pragma once

#include <zmq.hpp>

#include <rowmill/buffer.hpp>

#include "kernel/base/environment.hpp"

namespace rowmill::wire {

// Its queues have no limit, since requests and credits bound them, and closing it never waits.
zmq::socket_t make_socket(zmq::context_t& context, zmq::socket_type type);

// A socket that becomes readable whenever `watched` loses a connection.
zmq::socket_t watch_disconnects(zmq::context_t& context, zmq::socket_t& watched);

// Neither copies the bytes.
zmq::message_t to_zmq(Buffer bytes);
SharedBytes from_zmq(zmq::message_t message);

}  // namespace rowmill::wire
