#include "actors/daemon/log.hpp"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

namespace rowmill::actors {

void start_log(bool quiet) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("rowmill"));
  spdlog::set_pattern("%Y-%m-%d %H:%M:%S.%e %l: %v");
  spdlog::set_level(quiet ? spdlog::level::warn : spdlog::level::info);
}

void log_info(std::string_view line) { spdlog::info(line); }
void log_warning(std::string_view line) { spdlog::warn(line); }

}  // namespace rowmill::actors
