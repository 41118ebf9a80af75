#pragma once

#include "kernel/loader/plugin_index.hpp"
#include "kernel/wire/plugin_messages.hpp"

namespace rowmill::actors {

// Takes a piece of an upload. After the last it checks that each plugin in it loads, and puts the file in the
// index's own folder in place of any that has its name or its plugins.
wire::Deployed deploy(loader::PluginIndex& index, const wire::DeployPlugin& piece);

}  // namespace rowmill::actors
