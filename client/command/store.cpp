#include "client/command/store.hpp"

#include <cstdlib>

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
  if (!cluster.empty()) {
    throw Error(ErrorCode::invalid, "cannot connect to " + cluster +
                                        ": this release serves local stores only; name one with --data DIR");
  }
  named_ = !folder.empty();
  if (named_) folder_ = folder;
}

void Store::create() const {
  if (wire::StoreFolder::create(folder_)) {
    tell("created a new store in " + std::filesystem::canonical(folder_).string());
  }
}

client::Client& Store::client() { return client_ ? *client_ : client_.emplace(folder_); }

}  // namespace rowmill::command
