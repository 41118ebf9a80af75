#include "kernel/base/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>

#include <rowmill/error.hpp>

#include <csignal>
#include <cstring>

#include "kernel/base/descriptor.hpp"

namespace rowmill {
namespace {

struct SpawnSettings {
  SpawnSettings() {
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
  }
  SpawnSettings(const SpawnSettings&) = delete;
  ~SpawnSettings() {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  }
  posix_spawn_file_actions_t actions{};
  posix_spawnattr_t attributes{};
};

}  // namespace

pid_t launch(const Launch& child) {
  SpawnSettings settings;
  const int count = std::max(3, child.descriptors.empty() ? 0 : child.descriptors.rbegin()->first + 1);
  // Sources are first copied above every target, so that placing one cannot overwrite another.
  std::vector<Descriptor> copies;
  for (int number = 0; number < count; ++number) {
    if (const auto source = child.descriptors.find(number); source != child.descriptors.end()) {
      copies.emplace_back(::fcntl(source->second, F_DUPFD_CLOEXEC, count));
      if (!copies.back()) throw Error::from_errno("cannot start " + child.program.string());
      posix_spawn_file_actions_adddup2(&settings.actions, copies.back().get(), number);
    } else {
      posix_spawn_file_actions_addopen(&settings.actions, number, "/dev/null", O_RDWR, 0);
    }
  }
  posix_spawn_file_actions_addclosefrom_np(&settings.actions, count);

  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&settings.attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&settings.attributes, &signals);
  posix_spawnattr_setflags(&settings.attributes,
                           static_cast<short>(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              (child.new_session ? POSIX_SPAWN_SETSID : 0)));

  std::vector<char*> arguments{const_cast<char*>(child.program.c_str())};
  for (const std::string& argument : child.arguments)
    arguments.push_back(const_cast<char*>(argument.c_str()));
  arguments.push_back(nullptr);
  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) variables.push_back(*variable);
  for (const std::string& variable : child.environment) {
    if (std::getenv(variable.substr(0, variable.find('=')).c_str()) == nullptr) {
      variables.push_back(const_cast<char*>(variable.c_str()));
    }
  }
  variables.push_back(nullptr);

  pid_t pid = 0;
  const int failure = posix_spawn(&pid, child.program.c_str(), &settings.actions, &settings.attributes,
                                  arguments.data(), variables.data());
  if (failure != 0) throw Error::from_errno("cannot start " + child.program.string(), failure);
  return pid;
}

std::string describe_exit(int status) {
  if (!WIFSIGNALED(status)) return fmt::format("exit status {}", WEXITSTATUS(status));
  return fmt::format("signal {} ({})", WTERMSIG(status), ::strsignal(WTERMSIG(status)));
}

}  // namespace rowmill
