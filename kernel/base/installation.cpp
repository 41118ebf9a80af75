#include "kernel/base/installation.hpp"

#include <rowmill/error.hpp>

namespace rowmill {
namespace {

namespace fs = std::filesystem;

// The nearest folder above the running program that holds rowmill's programs.
const fs::path& prefix() {
  static const fs::path found = [] {
    const fs::path program = fs::read_symlink("/proc/self/exe");
    for (fs::path folder = program; folder.has_relative_path();) {
      folder = folder.parent_path();
      if (fs::is_directory(folder / ROWMILL_PROGRAM_DIR)) return folder;
    }
    throw Error(ErrorCode::not_found, "no " ROWMILL_PROGRAM_DIR " folder above " + program.string() +
                                          "; move rowmill's installed tree whole, or link to the command");
  }();
  return found;
}

}  // namespace

std::string_view version() { return ROWMILL_VERSION; }

fs::path daemon_program() { return prefix() / ROWMILL_PROGRAM_DIR / "rowmilld"; }
fs::path worker_program() { return prefix() / ROWMILL_PROGRAM_DIR / "rowmill-worker"; }
fs::path bundled_plugin_folder() { return prefix() / ROWMILL_PLUGIN_DIR; }

}  // namespace rowmill
