// The commands that make, deploy and list plugins.
#include "client/command/command.hpp"

namespace rowmill::command {
namespace {

void plugins(Invocation& call) {
  std::vector<Item> items;
  for (const wire::PluginInfo& plugin : call.store.client().plugins()) {
    items.push_back(
        {plugin.name, plugin.kind, plugin.path, plugin.problem.empty() ? Value() : plugin.problem});
  }
  call.output.items({"name", "kind", "path", "problem"}, items);
}

}  // namespace

std::vector<Command> plugin_commands() {
  return {
      {"plugins", "List the jobs and file formats that there are", "", plugins},
  };
}

}  // namespace rowmill::command
