// Where rowmill's own files are, found from the running program so that an installed tree can be moved.
#pragma once

#include <filesystem>
#include <string_view>

namespace rowmill {

std::string_view version();

std::filesystem::path daemon_program();
std::filesystem::path worker_program();
std::filesystem::path bundled_plugin_folder();

}  // namespace rowmill
