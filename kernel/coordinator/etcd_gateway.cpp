#include "kernel/coordinator/etcd_gateway.hpp"

#include <fmt/format.h>

#include <fstream>
#include <rowmill/error.hpp>
#include <thread>

namespace rowmill {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Json = EtcdGateway::Json;

constexpr auto time_for_all_members = 3s;  // an election takes one or two
constexpr size_t max_idle_connections = 8;
constexpr size_t max_quoted_bytes = 200;

// Of gRPC.
enum Status : uint8_t {
  invalid_argument = 3,
  not_found = 5,
  permission_denied = 7,
  resource_exhausted = 8,
  failed_precondition = 9,
  unauthenticated = 16
};

bool mentions(std::string_view text, std::string_view words) { return text.find(words) != text.npos; }

ErrorCode meaning_of(int status, std::string_view message) {
  // These are said before a request is proposed.
  if (mentions(message, "no leader") || mentions(message, "too many requests") ||
      mentions(message, "proposal dropped")) {
    return ErrorCode::unavailable;
  }
  if (status == permission_denied || status == unauthenticated || mentions(message, "auth") ||
      mentions(message, "user name is empty")) {
    return ErrorCode::denied;
  }
  if (status == not_found) return ErrorCode::not_found;
  if (status == invalid_argument || status == resource_exhausted || status == failed_precondition) {
    return ErrorCode::failed;
  }
  return ErrorCode::uncertain;
}

// A stream wraps each message in "result", and its failure in "error".
Json parse_message(std::string_view text) {
  Json message = Json::parse(text, nullptr, false);
  if (!message.is_object()) {
    throw Error(ErrorCode::uncertain,
                fmt::format("it answered {:?}, not JSON", text.substr(0, max_quoted_bytes)));
  }
  if (message.contains("error")) {
    const Json& failure = message["error"].is_object() ? message["error"] : message;
    const std::string reason = failure.value("message", "an unknown error");
    throw Error(meaning_of(failure.value("code", failure.value("grpc_code", 0)), reason), reason);
  }
  if (message.contains("result")) return std::move(message["result"]);
  if (!message.contains("header")) throw Error(ErrorCode::uncertain, "its answer is not etcd's");
  return message;
}

Json parse_response(const EtcdConnection::Response& response) {
  if (response.failure.empty()) return parse_message(response.body);
  throw Error(response.was_sent ? ErrorCode::uncertain : ErrorCode::unavailable, response.failure);
}

std::string read_password(const std::filesystem::path& file) {
  std::string password;
  if (std::ifstream lines(file); !std::getline(lines, password)) {
    throw Error(ErrorCode::invalid, fmt::format("cannot read etcd's password from '{}'", file.string()));
  }
  return password;
}

}  // namespace

EtcdGateway::EtcdGateway(EtcdSettings settings) : settings_(std::move(settings)) {
  if (settings_.endpoints.empty()) throw Error(ErrorCode::invalid, "no member of etcd is named");
  for (std::string& endpoint : settings_.endpoints) {
    while (endpoint.ends_with('/')) endpoint.pop_back();
  }
  for (const auto& file : {settings_.ca_file, settings_.certificate_file, settings_.key_file}) {
    if (!file.empty() && !std::ifstream(file)) {
      throw Error::from_errno(fmt::format("cannot read '{}', for TLS to etcd", file.string()));
    }
  }
  if (!settings_.user.empty()) read_password(settings_.password_file);
  idle_.push_back(std::make_unique<EtcdConnection>(settings_, closed_.get_token()));
}

Json EtcdGateway::ask(size_t member, const Call& call) {
  return with_context(settings_.endpoints[member], [&] {
    try {
      return parse_response(post(request_for(member, call)));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::denied || settings_.user.empty()) throw;
    }
    log_in(member, call.stop);  // there was no token yet, or it has expired
    return parse_response(post(request_for(member, call)));
  });
}

void EtcdGateway::listen(size_t member, const Call& call, const std::function<bool(const Json&)>& hear) {
  EtcdConnection::Request request = request_for(member, call);
  size_t searched = 0;
  request.stream = [&](std::string& arrived) {
    for (size_t end = arrived.find('\n', searched); end != std::string::npos; end = arrived.find('\n')) {
      if (!hear(parse_message(std::string_view(arrived).substr(0, end)))) return false;
      arrived.erase(0, end + 1);
    }
    searched = arrived.size();
    return !arrived.empty() || hear(nullptr);
  };
  post(request);
}

size_t EtcdGateway::try_members(const std::function<void(size_t)>& attempt, const std::stop_token& stop) {
  const auto deadline = Clock::now() + time_for_all_members;
  const size_t count = settings_.endpoints.size();
  const size_t first = preferred_;
  std::vector<std::string> reasons(count);
  for (size_t turn = 0;; ++turn) {
    const size_t member = (first + turn) % count;
    try {
      attempt(member);
      if (turn > 0) preferred_ = member;
      return member;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unavailable && error.code() != ErrorCode::uncertain) {
        throw error.within("etcd refused a request");
      }
      reasons[member] = error.what();
    }
    avoid(member);
    if (Clock::now() >= deadline || ((turn + 1) % count == 0 && !pause(stop))) break;
  }
  if (closed_.stop_requested()) throw Error(ErrorCode::unavailable, "the connection to etcd is closed");
  std::erase(reasons, "");
  throw Error(ErrorCode::unavailable,
              fmt::format("etcd is out of reach or has no quorum ({})", fmt::join(reasons, "; ")));
}

Json EtcdGateway::ask_any(const Call& call) {
  Json answer;
  try_members([&](size_t member) { answer = ask(member, call); }, call.stop);
  return answer;
}

void EtcdGateway::avoid(size_t member) {
  preferred_.compare_exchange_strong(member, (member + 1) % settings_.endpoints.size());
}

bool EtcdGateway::pause(const std::stop_token& stop) const {
  if (closed_.stop_requested() || stop.stop_requested()) return false;
  std::this_thread::sleep_for(50ms);
  return true;
}

EtcdConnection::Request EtcdGateway::request_for(size_t member, const Call& call) const {
  EtcdConnection::Request request{.url = fmt::format("{}/v3/{}", settings_.endpoints[member], call.path),
                                  .body = call.body.dump(),
                                  .patience = call.patience,
                                  .stop = call.stop};
  const std::scoped_lock lock(mutex_);
  request.token = token_;
  return request;
}

EtcdConnection::Response EtcdGateway::post(const EtcdConnection::Request& request) {
  std::unique_ptr<EtcdConnection> connection;
  if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
    connection = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!connection) connection = std::make_unique<EtcdConnection>(settings_, closed_.get_token());
  EtcdConnection::Response response = connection->post(request);
  const std::scoped_lock lock(mutex_);
  if (idle_.size() < max_idle_connections) idle_.push_back(std::move(connection));
  return response;
}

void EtcdGateway::log_in(size_t member, const std::stop_token& stop) {
  const Json credentials = {{"name", settings_.user}, {"password", read_password(settings_.password_file)}};
  EtcdConnection::Request request = request_for(member, {"auth/authenticate", credentials, 3s, stop});
  request.token.clear();
  std::string token;
  try {
    token = parse_response(post(request)).value("token", "");
  } catch (const Error& error) {
    if (!mentions(error.what(), "not enabled")) {
      // The request that needed the token was not carried out, whatever became of this one.
      throw Error(error.code() == ErrorCode::uncertain ? ErrorCode::unavailable : error.code(),
                  fmt::format("cannot log in as '{}': {}", settings_.user, error.what()));
    }
  }
  const std::scoped_lock lock(mutex_);
  token_ = std::move(token);
}

}  // namespace rowmill
