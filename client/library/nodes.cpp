#include "client/library/nodes.hpp"

#include <fmt/format.h>

#include <rowmill/types.hpp>

#include <algorithm>
#include <list>

#include "kernel/base/random.hpp"

namespace rowmill::client {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto head_start = 300ms;
constexpr auto greeting_patience = 4s;
constexpr long glance_milliseconds = 50;

Error explain(wire::Ending ending, const std::string& key_file) {
  switch (ending) {
    case wire::Ending::unreached:
      return {ErrorCode::unavailable, "no connection could be made"};
    case wire::Ending::unanswered:
      return {
          ErrorCode::denied,
          fmt::format("access denied: it refused the handshake, so the keys in {} are another store's, or "
                      "it is no rowmill node",
                      key_file)};
    case wire::Ending::denied:
      return {ErrorCode::denied,
              fmt::format("access denied: the key in {} is unknown or has been revoked; an administrator "
                          "makes one with `rowmill grant`",
                          key_file)};
    default:
      return {ErrorCode::unavailable, "the connection broke"};
  }
}

}  // namespace

void check_address(std::string_view address) {
  constexpr std::string_view scheme = "tcp://";
  const size_t colon = address.rfind(':');
  const int64_t port = parse_number<int64_t>(address.substr(colon + 1)).value_or(0);
  if (!address.starts_with(scheme) || colon <= scheme.size() || port < 1 || port > UINT16_MAX)
    throw Error(ErrorCode::invalid, "a node's address is tcp://HOST:PORT, not " + quote(address));
}

struct Nodes::Attempt {
  std::string address;
  std::unique_ptr<Link> link;
  Clock::time_point began = Clock::now();
};

Nodes::Nodes(const Remote& remote)
    : key_file_(remote.keys), client_id_(random_id()), addresses_(remote.addresses) {
  if (addresses_.empty()) throw Error(ErrorCode::invalid, "no node's address was given");
  std::ranges::for_each(addresses_, check_address);
  if (remote.keys.empty()) {
    throw Error(ErrorCode::denied,
                "access denied: a store over TCP needs a key file; name one with --keys or ROWMILL_KEYS");
  }
  keys_ = wire::Keys::read(remote.keys);
}

std::unique_ptr<Link> Nodes::reach(zmq::context_t& context, uint64_t id) {
  if (const auto last = std::ranges::find(addresses_, current_); last != addresses_.end())
    std::ranges::rotate(addresses_, last + 1);
  std::list<Attempt> attempts;
  std::vector<std::string> reasons;
  bool is_denied = false;
  for (size_t dialled = 0; dialled < addresses_.size() || !attempts.empty();) {
    if (dialled < addresses_.size() &&
        (attempts.empty() || Clock::now() - attempts.back().began >= head_start)) {
      const std::string& address = addresses_[dialled++];
      Link& link = *attempts.emplace_back(address, std::make_unique<Link>(context, address, keys_)).link;
      // In this order, so that a node which is shutting down still tells of the others.
      link.send(id, wire::ListAddresses{});
      link.send(id + 1, wire::Hello{client_id_});
    }
    std::vector<Link*> links;
    for (const Attempt& attempt : attempts) links.push_back(attempt.link.get());
    Link::sleep(links, glance_milliseconds);
    for (auto attempt = attempts.begin(); attempt != attempts.end();) {
      try {
        if (hear(*attempt)) {
          current_ = attempt->address;
          return std::move(attempt->link);
        }
        ++attempt;
      } catch (const Error& error) {
        // A node that dies also ends a handshake, so that proves nothing once the keys are known to fit.
        const bool may_be_dying = has_been_reached_ && attempt->link->ending() == wire::Ending::unanswered;
        is_denied = is_denied || (error.code() == ErrorCode::denied && !may_be_dying);
        reasons.push_back(fmt::format("{}: {}", attempt->address, error.what()));
        attempt = attempts.erase(attempt);
      }
    }
  }
  throw Error(is_denied ? ErrorCode::denied : ErrorCode::unavailable,
              fmt::format("cannot connect to {}", fmt::join(reasons, "; nor to ")));
}

void Nodes::learn(const wire::Addresses& known) {
  is_cluster_ = !known.nodes.empty();
  for (const std::string& address : known.nodes) {
    if (std::ranges::count(addresses_, address) == 0) addresses_.push_back(address);
  }
}

bool Nodes::hear(Attempt& attempt) {
  while (const std::optional<wire::Frame> frame = attempt.link->receive()) {
    has_been_reached_ = true;
    if (frame->is<wire::Done>()) return true;
    if (frame->is<wire::Failure>()) {
      const auto failure = frame->as<wire::Failure>();
      throw Error(failure.code, failure.message);
    }
    if (frame->is<wire::Addresses>()) learn(frame->as<wire::Addresses>());
  }
  if (attempt.link->lost()) throw explain(attempt.link->ending(), key_file_);
  if (Clock::now() - attempt.began >= greeting_patience)
    throw Error(ErrorCode::unavailable, "it does not answer");
  return false;
}

}  // namespace rowmill::client
