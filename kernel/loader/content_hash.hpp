// Names for plugins by what they hold: XXH3, 128 bits, in hexadecimal.
#pragma once

#include <string>
#include <string_view>

#include "kernel/loader/plugin.hpp"

namespace rowmill::loader {

std::string hash_of_bytes(std::string_view bytes);
// Of a private copy and its libraries.
std::string hash_of(const PluginFile& plugin);

}  // namespace rowmill::loader
