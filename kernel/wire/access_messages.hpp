// What only a store that is reached over TCP needs: its nodes' addresses, and its clients' keys.
#pragma once

#include <array>

#include "kernel/wire/keys.hpp"
#include "kernel/wire/messages.hpp"

namespace rowmill::wire {

inline constexpr std::array<std::string_view, 3> role_names{"read", "write", "admin"};

inline std::string_view name_of(Role role) { return role_names.at(static_cast<size_t>(role)); }

struct Addresses {
  std::vector<std::string> nodes;  // tcp://HOST:PORT of each; none if the store is one machine's
  ROWMILL_MESSAGE("addresses", nodes)
};

struct ListAddresses {
  using Reply = Addresses;
  ROWMILL_MESSAGE("list_addresses")
};

// Sent unasked, with id 0, to each session over TCP when the daemon begins to end.
struct Closing {
  uint64_t last_request = 0;  // none with a higher id has been begun, or will be
  ROWMILL_MESSAGE("closing", last_request)
};

// Admits a key. Repeating it is harmless, but the name must not have another key.
struct Grant {
  using Reply = Done;
  std::string name;
  Role role = Role::read;
  std::string public_key;
  ROWMILL_MESSAGE("grant", name, role, public_key)
};

// Once it is answered, the key's requests are refused, on connections that are open too.
struct Revoke {
  using Reply = Done;
  std::string name;
  ROWMILL_MESSAGE("revoke", name)
};

struct GrantList {
  std::vector<Grant> grants;  // by name
  ROWMILL_MESSAGE("grants", grants)
};

struct ListGrants {
  using Reply = GrantList;
  ROWMILL_MESSAGE("list_grants")
};

}  // namespace rowmill::wire
