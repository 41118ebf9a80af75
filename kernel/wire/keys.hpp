// Who may talk to a node over TCP.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace rowmill::wire {

// Each may do what the one before it may.
enum class Role : uint8_t { read, write, admin };

inline constexpr size_t key_bytes = 32;
inline constexpr size_t key_characters = 40;

bool is_key(const std::string& text);

// Of CURVE, in Z85.
struct KeyPair {
  std::string public_key;
  std::string secret_key;

  static KeyPair generate();
};

// A key file: that of `keygen`, whose own pair is the nodes', or one of `grant`.
struct Keys {
  KeyPair own;
  std::string server_key;  // the nodes' public key

  // Throws `denied` if anyone but its owner has access to the file.
  static Keys read(const std::filesystem::path& file);
  // Likewise, and it must be that of `keygen`.
  static Keys read_for_node(const std::filesystem::path& file);
  // Durably, to a new file that only its owner can read. `holder` goes into a comment.
  void write(const std::filesystem::path& file, std::string_view holder) const;
};

// The sender of a request.
struct Caller {
  Role role = Role::admin;
  bool is_remote = false;  // it came over TCP, and so its paths are not the daemon's
};

}  // namespace rowmill::wire
