#pragma once

#include <filesystem>

#include "kernel/loader/plugin_index.hpp"
#include "kernel/wire/messages.hpp"

namespace rowmill::actors {

// Every plugin with its parameters, and every refused file. What it took a process to learn is kept in the
// file `cache`, for this daemon and later ones.
wire::PluginList list_plugins(loader::PluginIndex& index, const std::filesystem::path& cache);

}  // namespace rowmill::actors
