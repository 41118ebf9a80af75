#include "kernel/coordinator/etcd.hpp"

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <exception>
#include <rowmill/error.hpp>

#include "kernel/coordinator/etcd_gateway.hpp"

namespace rowmill {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Json = EtcdGateway::Json;

// Every transaction puts it, and so etcd's revision of its last change is the prefix's Revision.
constexpr std::string_view revision_key = ".revision";
constexpr auto time_between_probes = 1s;

// The gateway leaves out whatever is empty or zero, and writes numbers as strings.
const Json& list_in(const Json& object, const char* field) {
  static const Json empty = Json::array();
  return object.contains(field) ? object[field] : empty;
}

int64_t number_in(const Json& object, const char* field) {
  int64_t number = 0;
  if (!absl::SimpleAtoi(object.value(field, "0"), &number)) {
    throw Error(ErrorCode::failed, fmt::format("etcd sent a {} that is no number", field));
  }
  return number;
}

std::string bytes_in(const Json& object, const char* field) {
  std::string bytes;
  if (!absl::Base64Unescape(object.value(field, ""), &bytes)) {
    throw Error(ErrorCode::failed, fmt::format("etcd sent a {} that is not base64", field));
  }
  return bytes;
}

// The least key above all that start with `prefix`. To etcd, a zero byte is "no end".
std::string end_of(std::string prefix) {
  while (prefix.ends_with('\xFF')) prefix.pop_back();
  if (prefix.empty()) return {'\0'};
  ++prefix.back();
  return prefix;
}

}  // namespace

class Etcd::State {
 public:
  explicit State(EtcdSettings settings) : prefix_(settings.prefix), gateway_(std::move(settings)) {}

  EtcdGateway& gateway() { return gateway_; }

  std::string encoded(std::string_view key) const { return absl::Base64Escape(prefix_ + std::string(key)); }

  // It succeeds only on a member that is in touch with a quorum.
  Revision revision_at(size_t member, const std::stop_token& stop = {}) {
    const Json answer = gateway_.ask(member, {"kv/range", {{"key", encoded(revision_key)}}, 1s, stop});
    return update_from(answer).revision;
  }

  struct Reading {
    Update update;
    size_t member = 0;
    int64_t etcd_revision = 0;
  };

  Reading read(const std::stop_token& stop) {
    Json answer;
    const size_t member = gateway_.try_members(
        [&](size_t candidate) {
          revision_at(candidate, stop);  // a dead member is found out sooner than a long answer comes
          answer = gateway_.ask(candidate, {"kv/range", whole_range(), 5s, stop});
        },
        stop);
    return {update_from(answer), member, number_in(answer.at("header"), "revision")};
  }

  // Tells `hear` of `start` and of what follows it, until the member fails or falls behind.
  void watch(Reading start, const std::function<bool(Update)>& hear, const std::stop_token& stop) {
    Revision heard = start.update.revision;
    if (!hear(std::move(start.update))) return;
    Json wanted = whole_range();
    wanted["start_revision"] = std::to_string(start.etcd_revision + 1);
    Revision due = 0;
    auto next_probe = Clock::now() + time_between_probes;
    gateway_.listen(start.member, {"watch", {{"create_request", wanted}}, 24h, stop},
                    [&](const Json& message) {
                      if (message.is_null()) {
                        if (Clock::now() < next_probe) return true;
                        if (heard < due) return false;
                        due = revision_at(start.member, stop);
                      } else if (message.contains("events")) {
                        Update update{.revision = heard};
                        for (const Json& event : message["events"]) {
                          take_in(event.at("kv"), event.value("type", "PUT") == "PUT", update);
                        }
                        heard = update.revision;
                        if (!hear(std::move(update))) return false;
                      }
                      next_probe = Clock::now() + time_between_probes;
                      return !message.contains("canceled");
                    });
  }

 private:
  Json whole_range() const {
    return {{"key", absl::Base64Escape(prefix_.empty() ? std::string{'\0'} : prefix_)},
            {"range_end", absl::Base64Escape(end_of(prefix_))}};
  }

  void take_in(const Json& pair, bool exists, Update& update) const {
    std::string key = bytes_in(pair, "key").substr(prefix_.size());
    if (key != revision_key) {
      update.entries[std::move(key)] = exists ? std::optional(bytes_in(pair, "value")) : std::nullopt;
    } else if (exists) {
      update.revision = number_in(pair, "mod_revision");
    }
  }

  Update update_from(const Json& range) const {
    Update update{.is_whole = true};
    for (const Json& pair : list_in(range, "kvs")) take_in(pair, true, update);
    return update;
  }

  std::string prefix_;
  EtcdGateway gateway_;
};

Etcd::Etcd(EtcdSettings settings) : state_(std::make_unique<State>(std::move(settings))) {}

Etcd::~Etcd() = default;

Etcd::Update Etcd::read() { return state_->read({}).update; }

Etcd::Revision Etcd::revision() {
  Revision revision = 0;
  state_->gateway().try_members([&](size_t member) { revision = state_->revision_at(member); });
  return revision;
}

std::optional<Etcd::Revision> Etcd::transact(const Coordinator::Entries& expected,
                                             const Coordinator::Entries& changes, Lease lease) {
  Json conditions = Json::array();
  for (const auto& [key, value] : expected) {
    conditions.push_back(value ? Json{{"target", "VALUE"}, {"value", absl::Base64Escape(*value)}}
                               : Json{{"target", "VERSION"}, {"version", "0"}});
    conditions.back()["key"] = state_->encoded(key);
  }
  Json operations = Json::array();
  operations.push_back({{"request_put", {{"key", state_->encoded(revision_key)}}}});
  for (const auto& [key, value] : changes) {
    Json& operation = operations.emplace_back()[value ? "request_put" : "request_delete_range"];
    if (value) operation = {{"value", absl::Base64Escape(*value)}, {"lease", std::to_string(lease)}};
    operation["key"] = state_->encoded(key);
  }
  const EtcdGateway::Call call{
      "kv/txn", {{"compare", std::move(conditions)}, {"success", std::move(operations)}}, 3s};

  EtcdGateway& gateway = state_->gateway();
  Json answer;
  std::optional<Error> doubt;
  const size_t member = gateway.try_members([&](size_t candidate) {
    state_->revision_at(candidate);  // so that a member that is already in trouble causes no doubt
    try {
      answer = gateway.ask(candidate, call);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::uncertain) throw;
      doubt = error;
    }
  });
  if (doubt) {
    gateway.avoid(member);
    throw doubt->within("etcd may or may not have made a change");
  }
  if (!answer.value("succeeded", false)) return std::nullopt;
  return number_in(answer.at("header"), "revision");
}

void Etcd::follow(const std::function<void(Update)>& hear, const std::stop_token& stop) {
  Revision heard = 0;
  std::exception_ptr listener_failure;
  const auto pass_on = [&](Update update) {
    if (update.revision < heard) return false;  // etcd has been put back to a backup
    heard = update.revision;
    try {
      hear(std::move(update));
    } catch (...) {
      listener_failure = std::current_exception();
    }
    return !listener_failure;
  };
  do {
    std::optional<size_t> member;
    try {
      State::Reading start = state_->read(stop);
      member = start.member;
      state_->watch(std::move(start), pass_on, stop);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the other calls report etcd's troubles
    }
    if (listener_failure) std::rethrow_exception(listener_failure);
    if (member) state_->gateway().avoid(*member);
  } while (state_->gateway().pause(stop));
}

Etcd::Lease Etcd::grant(std::chrono::seconds life) {
  return number_in(state_->gateway().ask_any({"lease/grant", {{"TTL", life.count()}}}), "ID");
}

bool Etcd::renew(Lease lease) {
  return number_in(state_->gateway().ask_any({"lease/keepalive", {{"ID", std::to_string(lease)}}}), "TTL") >
         0;
}

void Etcd::revoke(Lease lease) {
  try {
    state_->gateway().ask_any({"lease/revoke", {{"ID", std::to_string(lease)}}});
  } catch (const Error& error) {
    if (error.code() != ErrorCode::not_found) throw;
  }
}

void Etcd::close() { state_->gateway().close(); }

}  // namespace rowmill
