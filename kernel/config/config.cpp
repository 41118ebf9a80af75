#include "kernel/config/config.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <toml++/toml.h>

#include <rowmill/error.hpp>
#include <rowmill/types.hpp>

#include <fstream>

#include "kernel/base/environment.hpp"
#include "kernel/base/size.hpp"

namespace rowmill {
namespace {

constexpr size_t min_size = size_t{64} << 10;
constexpr int64_t max_cores = 1024;
constexpr size_t least_default_job_bytes = size_t{64} << 20;

// 0 if the system does not say.
size_t meminfo_bytes(std::string_view label) {
  std::ifstream lines("/proc/meminfo");
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(label)) return std::stoull(line.substr(label.size())) << 10;
  }
  return 0;
}

// The least limit of this process's control group and those above it.
size_t control_group_bytes() {
  std::ifstream groups("/proc/self/cgroup");
  size_t least = SIZE_MAX;
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::filesystem::path group = line.substr(4);; group = group.parent_path()) {
      if (size_t limit = 0; std::ifstream("/sys/fs/cgroup" / group / "memory.max") >> limit)
        least = std::min(least, limit);
      if (group.empty()) break;
    }
  }
  return least;
}

void apply(Config& config, const std::filesystem::path& file, std::string_view key, const toml::node& value) {
  const auto require = [&](bool condition, std::string_view expectation) {
    if (!condition) throw Error(ErrorCode::invalid, fmt::format("{} must be {}", key, expectation));
  };
  if (key == "data") {
    require(!value.value_or(std::string()).empty(), "a folder's path in quotes");
    config.data = file.parent_path() / *value.value<std::string>();
  } else if (key == "memtable-size" || key == "region-size" || key == "job-memory") {
    const std::optional<size_t> size =
        value.is_integer() ? value.value<size_t>() : parse_size(value.value_or(std::string()));
    require(size >= min_size, R"(a size of at least "64K", such as "128M")");
    (key == "region-size"  ? config.region_bytes
     : key == "job-memory" ? config.job_bytes
                           : config.memtable_bytes) = *size;
  } else if (key == "cores") {
    const int64_t cores = value.value_exact<int64_t>().value_or(0);
    require(cores >= 1 && cores <= max_cores, fmt::format("a number from 1 to {}", max_cores));
    config.cores = static_cast<size_t>(cores);
  } else {
    throw Error(
        ErrorCode::invalid,
        fmt::format("unknown key {}; the keys are data, memtable-size, region-size, job-memory and cores",
                    quote(key)));
  }
}

}  // namespace

Config Config::read(const std::filesystem::path& file) {
  const auto place = [&](const toml::source_region& source) {
    return fmt::format("{} line {}", file.string(), source.begin.line);
  };
  Config config;
  try {
    for (const auto& entry : toml::parse(Environment::system().map(file).bytes)) {
      with_context(place(entry.first.source()),
                   [&] { apply(config, file, entry.first.str(), entry.second); });
    }
  } catch (const toml::parse_error& error) {
    throw Error(ErrorCode::invalid, std::string(error.description())).within(place(error.source()));
  }
  return config;
}

size_t Config::memory_for_job() const {
  if (job_bytes != 0) return job_bytes;
  const size_t total = std::min(meminfo_bytes("MemTotal:"), control_group_bytes());
  return std::max(std::min(total / 4, meminfo_bytes("MemAvailable:") / 2), least_default_job_bytes);
}

size_t available_cores() {
  cpu_set_t cores;
  if (::sched_getaffinity(0, sizeof cores, &cores) != 0) throw Error::from_errno("cannot count the cores");
  return static_cast<size_t>(CPU_COUNT(&cores));
}

}  // namespace rowmill
