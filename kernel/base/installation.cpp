#include "kernel/base/installation.hpp"

#include <rowmill/error.hpp>

#include <cstdlib>
#include <optional>
#include <sstream>

namespace rowmill {
namespace {

namespace fs = std::filesystem;

// The nearest folder above `program` that holds rowmill's programs.
std::optional<fs::path> prefix_of(fs::path program) {
  while (program.has_relative_path()) {
    program = program.parent_path();
    if (fs::is_directory(program / ROWMILL_PROGRAM_DIR)) return program;
  }
  return std::nullopt;
}

// Empty if there is none.
fs::path command_on_path() {
  const char* variable = std::getenv("PATH");
  std::istringstream folders(variable == nullptr ? "" : variable);
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::error_code missing;
    fs::path command = fs::canonical(fs::path(folder) / "rowmill", missing);
    if (folder.starts_with('/') && !missing) return command;
  }
  return {};
}

// A user of the client library may be anywhere, and goes by the command.
const fs::path& prefix() {
  static const fs::path found = [] {
    const fs::path program = fs::read_symlink("/proc/self/exe");
    if (const auto own = prefix_of(program)) return *own;
    if (const auto commands = prefix_of(command_on_path())) return *commands;
    throw Error(ErrorCode::not_found,
                "no " ROWMILL_PROGRAM_DIR " folder above " + program.string() +
                    "; keep rowmill's installed tree whole, and its bin folder on PATH");
  }();
  return found;
}

}  // namespace

std::string_view version() { return ROWMILL_VERSION; }

fs::path daemon_program() { return prefix() / ROWMILL_PROGRAM_DIR / "rowmilld"; }
fs::path worker_program() { return prefix() / ROWMILL_PROGRAM_DIR / "rowmill-worker"; }
fs::path inspector_program() { return prefix() / ROWMILL_PROGRAM_DIR / "rowmill-inspector"; }
fs::path bundled_plugin_folder() { return prefix() / ROWMILL_PLUGIN_DIR; }
fs::path job_template_folder() { return prefix() / ROWMILL_TEMPLATE_DIR; }

}  // namespace rowmill
