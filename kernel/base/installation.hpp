// Where rowmill's own files are, found from the running program so that an installed tree can be moved.
#pragma once

#include <filesystem>
#include <string_view>

namespace rowmill {

std::string_view version();

std::filesystem::path daemon_program();
std::filesystem::path worker_program();
std::filesystem::path inspector_program();
std::filesystem::path bundled_plugin_folder();
// The files that `new-job` fills in.
std::filesystem::path job_template_folder();

}  // namespace rowmill
