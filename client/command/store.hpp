#pragma once

#include <filesystem>
#include <optional>

#include "client/command/arguments.hpp"
#include "client/library/client.hpp"

namespace rowmill::command {

// The store that the flags and the environment name, reached when it is first needed.
class Store {
 public:
  explicit Store(const Arguments& arguments);

  const std::filesystem::path& folder() const { return folder_; }
  // False if the folder is only the default.
  bool named() const { return named_; }

  // Makes the store if it is missing, and says so.
  void create() const;
  client::Client& client();

 private:
  std::filesystem::path folder_ = "rowmill-data";
  bool named_ = false;
  std::optional<client::Client> client_;
};

}  // namespace rowmill::command
