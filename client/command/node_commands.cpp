// The commands about the daemon itself.
#include <fcntl.h>
#include <unistd.h>

#include "client/command/command.hpp"
#include "kernel/base/installation.hpp"

namespace rowmill::command {
namespace {

constexpr Parameter serve_options[] = {{"--config", "FILE", "Settings, in TOML"}};
constexpr Parameter status_options[] = {
    {"--wait-healthy", "", "Return once every region is in sync, which on one node is at once"}};

void serve(Invocation& call) {
  std::vector<std::string> words{daemon_program().string()};
  const bool configured = call.arguments.has("--config");
  if (configured) {
    const std::string file = call.arguments.text("--config");
    if (::access(file.c_str(), R_OK) != 0) throw Error::from_errno("cannot read " + file);
    words.insert(words.end(), {"--config", file});
  }
  // Otherwise the file may name the folder, and only the daemon reads it.
  if (!configured || call.store.named()) {
    call.store.create();
    words.insert(words.end(), {"--data", std::filesystem::canonical(call.store.folder()).string()});
  }
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  ::execv(pointers[0], pointers.data());
  throw Error::from_errno("cannot start " + words[0]);
}

void status(Invocation& call) {
  const wire::NodeStatus node = call.store.client().status();
  call.output.item({"version", "folder", "pid", "on_demand", "uptime_milliseconds", "tables", "regions",
                    "segment_bytes", "memtable_bytes", "running_jobs"},
                   {node.version, node.folder, node.pid, node.on_demand, node.uptime_milliseconds,
                    node.tables, node.regions, node.segment_bytes, node.memtable_bytes, node.running_jobs});
}

}  // namespace

std::vector<Command> node_commands() {
  return {
      {"serve", "Run the store's daemon in the foreground", "--data rowmill-data", serve, {serve_options}},
      {"status", "Show the daemon and the size of its store", "--format jsonl", status, {status_options}},
  };
}

}  // namespace rowmill::command
