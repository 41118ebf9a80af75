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

  // Whether it is reached over TCP. Its folder then means nothing.
  bool is_remote() const { return !remote_.addresses.empty(); }
  // Its folder or its addresses, for people.
  std::string name() const;
  // That of --keys or ROWMILL_KEYS, or empty.
  const std::filesystem::path& key_file() const { return remote_.keys; }
  const std::filesystem::path& folder() const { return folder_; }
  // False if the folder is only the default.
  bool named() const { return named_; }

  // Makes a local store if it is missing, and says so.
  void create() const;
  client::Client& client();

 private:
  std::filesystem::path folder_ = "rowmill-data";
  client::Remote remote_;
  bool named_ = false;
  std::optional<client::Client> client_;
};

}  // namespace rowmill::command
