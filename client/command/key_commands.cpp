// The commands about who may reach a store over TCP.
#include <fmt/format.h>

#include <algorithm>

#include "client/command/command.hpp"

namespace rowmill::command {
namespace {

constexpr Parameter keygen_parameters[] = {{"FILE", "", "A new file", Occurs::once}};
constexpr Parameter name_parameter[] = {{"NAME", "", "Whose key it is", Occurs::once}};
constexpr Parameter grant_options[] = {{"--role", "read|write|admin", "What the key allows", Occurs::once},
                                       {"--out", "FILE", "A new file for the key", Occurs::once}};

void keygen(Invocation& call) {
  const std::string file = call.arguments.text("FILE");
  const wire::KeyPair pair = wire::KeyPair::generate();
  wire::Keys{pair, pair.public_key}.write(file, "a cluster's nodes and its administrator");
  tell("wrote " + file + "; give a copy to each node");
}

// The secret key never leaves this process but for the file, which is written first, so that no key is
// admitted that nobody has.
void grant(Invocation& call) {
  const std::string name = call.arguments.text("NAME");
  const std::string file = call.arguments.text("--out");
  const auto* role = std::ranges::find(wire::role_names, call.arguments.text("--role"));
  if (role == wire::role_names.end())
    throw UsageError("--role takes read, write or admin, not " + quote(call.arguments.text("--role")));
  if (call.store.key_file().empty()) {
    throw Error(
        ErrorCode::invalid,
        "grant needs --keys FILE or ROWMILL_KEYS, for the nodes' public key, which the new file holds");
  }
  const wire::Keys keys{wire::KeyPair::generate(), wire::Keys::read(call.store.key_file()).server_key};
  client::Client& client = call.store.client();
  keys.write(file, fmt::format("{}, with the role {}", escape(name), *role));
  try {
    client.grant(name, static_cast<wire::Role>(role - wire::role_names.begin()), keys.own.public_key);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::unavailable || error.code() == ErrorCode::uncertain)
      throw error.within(fmt::format("{} is valid only if `rowmill grants` lists {}", file, name));
    std::filesystem::remove(file);
    throw;
  }
  tell(fmt::format("granted the role {} to {}; the key is in {}", *role, name, file));
}

void revoke(Invocation& call) {
  call.store.client().revoke(call.arguments.text("NAME"));
  tell("revoked the key of " + call.arguments.text("NAME"));
}

void grants(Invocation& call) {
  std::vector<Item> items;
  for (const wire::Grant& one : call.store.client().grants())
    items.push_back({one.name, wire::name_of(one.role), one.public_key});
  call.output.items({"name", "role", "public_key"}, items);
}

}  // namespace

std::vector<Command> key_commands() {
  return {
      {"keygen",
       "Write the key file that a cluster's nodes share",
       "cluster.keys",
       keygen,
       {keygen_parameters}},
      {"grant",
       "Admit a client over TCP, and write its key file",
       "ann --role read --out ann.keys",
       grant,
       {name_parameter, grant_options}},
      {"revoke", "Refuse a client's key from now on", "ann", revoke, {name_parameter}},
      {"grants", "List the clients that have a key", "", grants},
  };
}

}  // namespace rowmill::command
