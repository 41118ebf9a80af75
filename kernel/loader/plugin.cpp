#include "kernel/loader/plugin.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <boost/core/demangle.hpp>
#include <boost/dll/shared_library.hpp>

#include <rowmill/error.hpp>

namespace rowmill::loader {
namespace {

namespace dll = boost::dll;

// The dynamic linker's complaint, in terms of the files that the user knows.
[[noreturn]] void fail_to_load(const PluginFile& file) {
  const char* reported = ::dlerror();
  std::string reason = reported != nullptr ? reported : "its plugin is not exported";
  if (reason.starts_with(file.path + ": ")) reason.erase(0, file.path.size() + 2);
  boost::replace_all(reason, file.path, file.origin);
  for (const PluginLibrary& library : file.libraries) boost::replace_all(reason, library.path, library.name);

  constexpr std::string_view missing = ": cannot open shared object file: No such file or directory";
  if (reason.ends_with(missing)) {
    reason.resize(reason.size() - missing.size());
    reason = "the library " + reason.substr(reason.rfind('/') + 1) +
             " is missing; deploy the plugin with --with and that library";
  } else if (const size_t symbol = reason.find("undefined symbol: _Z"); symbol != std::string::npos) {
    const size_t begin = reason.find('_', symbol);
    reason +=
        " (" + boost::core::demangle(reason.substr(begin, reason.find(',', begin) - begin).c_str()) + ")";
  }
  throw Error(ErrorCode::invalid, "cannot load " + file.origin + ": " + reason);
}

dll::shared_library open(const PluginFile& file, const std::string& path, dll::load_mode::type scope) {
  const auto mode = dll::load_mode::rtld_now | scope | static_cast<dll::load_mode::type>(RTLD_NODELETE);
  dll::fs::error_code failure;
  dll::shared_library library(path, mode, failure);
  if (failure) fail_to_load(file);
  return library;
}

template <class Table>
const Table& load(const PluginFile& file) {
  for (const PluginLibrary& library : file.libraries) open(file, library.path, dll::load_mode::rtld_global);
  const dll::shared_library plugin = open(file, file.path, dll::load_mode::rtld_local);
  if (!plugin.has(file.symbol)) fail_to_load(file);
  return plugin.get<const Table>(file.symbol);
}

}  // namespace

const rowmill_job& load_job(const PluginFile& file) { return load<rowmill_job>(file); }
const rowmill_format& load_format(const PluginFile& file) { return load<rowmill_format>(file); }
const rowmill_gateway& load_gateway(const PluginFile& file) { return load<rowmill_gateway>(file); }

}  // namespace rowmill::loader
