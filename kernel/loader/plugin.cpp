#include "kernel/loader/plugin.hpp"

#include <boost/dll/shared_library.hpp>

#include <rowmill/error.hpp>

namespace rowmill::loader {
namespace {

template <class Table>
const Table& load(const PluginFile& file) {
  namespace dll = boost::dll;
  const auto mode = dll::load_mode::rtld_now | dll::load_mode::rtld_local |
                    static_cast<dll::load_mode::type>(RTLD_NODELETE);
  dll::fs::error_code failure;
  const dll::shared_library library(file.path, mode, failure);
  if (failure || !library.has(file.symbol)) {
    const char* reported = ::dlerror();
    std::string_view reason = reported != nullptr ? reported : "its plugin is not exported";
    if (reason.starts_with(file.path + ": ")) reason.remove_prefix(file.path.size() + 2);
    throw Error(ErrorCode::invalid, "cannot load " + file.origin + ": " + std::string(reason));
  }
  return library.get<const Table>(file.symbol);
}

}  // namespace

const rowmill_job& load_job(const PluginFile& file) { return load<rowmill_job>(file); }
const rowmill_format& load_format(const PluginFile& file) { return load<rowmill_format>(file); }

}  // namespace rowmill::loader
