#include "client/command/store.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <sstream>

#include "client/command/output.hpp"

namespace rowmill::command {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

Store::Store(const Arguments& arguments) {
  arguments.exclude("--data", "--connect");
  const bool flagged = arguments.has("--data") || arguments.has("--connect");
  const std::string folder = flagged ? arguments.text("--data") : variable("ROWMILL_DATA");
  const std::string cluster = flagged ? arguments.text("--connect") : variable("ROWMILL_CONNECT");
  if (flagged && folder.empty() && cluster.empty()) throw UsageError("the store's name is empty");
  if (!folder.empty() && !cluster.empty()) {
    throw UsageError("both ROWMILL_DATA and ROWMILL_CONNECT are set; unset one, or choose with a flag");
  }
  std::istringstream addresses(cluster);
  for (std::string address; std::getline(addresses >> std::ws, address, ',');) {
    try {
      client::check_address(address);
    } catch (const Error& error) {
      throw UsageError(error.what());
    }
    remote_.addresses.push_back(address);
  }
  if (!cluster.empty() && !is_remote()) throw UsageError("the store's name is empty");
  remote_.keys = arguments.has("--keys") ? arguments.text("--keys") : variable("ROWMILL_KEYS");
  named_ = !folder.empty();
  if (named_) folder_ = folder;
}

std::string Store::name() const {
  return is_remote() ? fmt::to_string(fmt::join(remote_.addresses, ",")) : folder_.string();
}

void Store::create() const {
  if (!is_remote() && wire::StoreFolder::create(folder_)) {
    tell("created a new store in " + std::filesystem::canonical(folder_).string());
  }
}

client::Client& Store::client() {
  if (client_) return *client_;
  return is_remote() ? client_.emplace(remote_) : client_.emplace(folder_);
}

}  // namespace rowmill::command
