// The commands about the daemon and the store as a whole.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "client/command/command_line.hpp"
#include "kernel/base/installation.hpp"

namespace rowmill::command {
namespace {

constexpr Parameter serve_options[] = {
    {"--config", "FILE", "Settings, in TOML"},
    {"--listen", "tcp://HOST:PORT", "Serve clients there, encrypted; needs --keys"},
    {"--etcd", "URL,...", "Join the cluster that this etcd coordinates; needs --listen"},
    {"--advertise", "HOST", "The host by which others reach this node; by default that of --listen"},
    {"--shared-paths", "FOLDER,...", "Folders that are the same for clients and every node"},
    {"--peer-port", "PORT", "The port for other nodes; any by default"},
    {"--worker-ports", "FIRST-LAST", "The ports for other nodes' workers; any by default"},
    {"--rebuild-after", "SECONDS",
     "How long a node may be away before its copies are rebuilt; 15 by default"},
    {"--etcd-prefix", "TEXT", "What this cluster's keys in etcd start with; rowmill/ by default"},
    {"--etcd-ca", "FILE", "The authority of etcd's certificates; the system's by default"},
    {"--etcd-certificate", "FILE", "This node's certificate for etcd"},
    {"--etcd-key", "FILE", "That certificate's key"},
    {"--etcd-user", "NAME", "The user in etcd"},
    {"--etcd-password-file", "FILE", "That user's password"},
    {"--thrift", "HOST:PORT", "Serve HBase's Thrift clients there"},
    {"--thrift-allow", "NETWORK,...", "Serve only these, such as 10.0.0.0/8; needed off loopback"},
    {"--thrift-max-message", "SIZE", "The largest Thrift message; 64M by default"},
    {"--thrift-max-connections", "N", "How many Thrift connections may be open; 1000 by default"},
    {"--thrift-max-scanners", "N", "How many Thrift scanners may be open; 1000 by default"}};

[[noreturn]] void become(std::vector<std::string> words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  ::execv(pointers[0], pointers.data());
  throw Error::from_errno("cannot start " + words[0]);
}

void serve(Invocation& call) {
  if (call.arguments.has("--connect")) throw UsageError("serve takes --listen, not --connect");
  if (call.store.is_remote() && !call.arguments.has("--config"))
    throw UsageError("ROWMILL_CONNECT is set, so name the folder to serve with --data");
  std::vector<std::string> words{daemon_program().string()};
  const bool configured = call.arguments.has("--config");
  if (configured) {
    const std::string file = call.arguments.text("--config");
    if (::access(file.c_str(), R_OK) != 0) throw Error::from_errno("cannot read " + file);
    words.insert(words.end(), {"--config", file});
  }
  for (const Parameter& option : std::span(serve_options).subspan(1)) {
    if (!call.arguments.has(option.name)) continue;
    words.insert(words.end(),
                 {std::string(option.name), fmt::to_string(fmt::join(call.arguments.all(option.name), ","))});
  }
  if (call.arguments.has("--keys")) words.insert(words.end(), {"--keys", call.arguments.text("--keys")});
  // Otherwise the file may name the folder, and only the daemon reads it.
  if (!configured || call.store.named()) {
    call.store.create();
    words.insert(words.end(), {"--data", std::filesystem::canonical(call.store.folder()).string()});
  }
  become(std::move(words));
}

void shell(Invocation& call) {
  std::vector<std::string> words = spell_options(call.arguments, true);
  words.insert(words.begin(), daemon_program().replace_filename("rowmill-shell"));
  become(std::move(words));
}

void check(Invocation& call) {
  std::vector<Item> faults;
  std::string verdict;
  try {
    for (const std::string& fault : call.store.client().check()) faults.push_back({fault});
    verdict = fmt::format("{} damaged {}", faults.size(), faults.size() == 1 ? "file" : "files");
  } catch (const client::CannotStart& failure) {
    faults.push_back({failure.reason()});
    verdict = "this keeps the store from opening, so its other files were not checked";
  }
  if (faults.empty()) return call.output.confirm({"result"}, {"sound"}, "no damage found");
  call.output.items({"fault"}, faults);
  call.output.flush();
  throw Error(ErrorCode::damaged, verdict);
}

}  // namespace

std::vector<Command> node_commands() {
  return {
      {"serve",
       "Run the store's daemon in the foreground",
       "--data rowmill-data",
       serve,
       {serve_options},
       true},
      {"shell",
       "Run commands from a prompt or a pipe, on one connection",
       "--data rowmill-data",
       shell,
       {},
       true},
      {"check", "Verify every checksum, and print each damaged file", "", check},
  };
}

}  // namespace rowmill::command
