// The commands about who may reach a store over TCP.
#include "client/command/command.hpp"
#include "kernel/wire/keys.hpp"

namespace rowmill::command {
namespace {

constexpr Parameter keygen_parameters[] = {{"FILE", "", "A new file", Occurs::once}};

void keygen(Invocation& call) {
  const std::string file = call.arguments.text("FILE");
  const wire::KeyPair pair = wire::KeyPair::generate();
  wire::Keys{pair, pair.public_key}.write(file, "a cluster's nodes and its administrator");
  tell("wrote " + file + "; give a copy to each node");
}

}  // namespace

std::vector<Command> key_commands() {
  return {
      {"keygen",
       "Write the key file that a cluster's nodes share",
       "cluster.keys",
       keygen,
       {keygen_parameters}},
  };
}

}  // namespace rowmill::command
