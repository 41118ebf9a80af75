#include "kernel/config/config.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <toml++/toml.h>

#include <rowmill/error.hpp>
#include <rowmill/types.hpp>

#include <fstream>
#include <sstream>

#include "kernel/base/environment.hpp"
#include "kernel/base/size.hpp"

namespace rowmill {
namespace {

constexpr size_t min_size = size_t{64} << 10;
constexpr int64_t max_cores = 1024;
constexpr size_t max_thrift_message_bytes = size_t{1} << 30;
constexpr int64_t max_thrift_count = 100'000;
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

// A key with its value, from the file or from a flag.
struct Setting {
  std::string_view key;
  const toml::node& value;

  void require(bool condition, std::string_view expectation) const {
    if (!condition) throw Error(ErrorCode::invalid, fmt::format("{} must be {}", key, expectation));
  }

  std::string text(std::string_view expectation) const {
    require(!value.value_or(std::string()).empty(), expectation);
    return *value.value<std::string>();
  }

  size_t size() const {
    const std::optional<size_t> bytes =
        value.is_integer() ? value.value<size_t>() : parse_size(value.value_or(std::string()));
    require(bytes >= min_size, R"(a size of at least "64K", such as "128M")");
    return *bytes;
  }

  size_t count(int64_t most) const {
    const int64_t number = value.value_exact<int64_t>().value_or(0);
    require(number >= 1 && number <= most, fmt::format("a number from 1 to {}", most));
    return static_cast<size_t>(number);
  }

  // An array of strings, or one with commas in it.
  std::vector<std::string> list(std::string_view expectation) const {
    std::vector<std::string> items;
    if (const toml::array* array = value.as_array()) {
      for (const toml::node& item : *array) items.push_back(Setting{key, item}.text(expectation));
      return items;
    }
    std::istringstream joined(text(expectation));
    for (std::string item; std::getline(joined >> std::ws, item, ',');) items.push_back(item);
    return items;
  }
};

void apply(Config& config, const std::filesystem::path& folder, const Setting& setting) {
  const std::string_view key = setting.key;
  if (key == "data") {
    config.data = folder / setting.text("a folder's path in quotes");
  } else if (key == "memtable-size") {
    config.memtable_bytes = setting.size();
  } else if (key == "region-size") {
    config.region_bytes = setting.size();
  } else if (key == "job-memory") {
    config.job_bytes = setting.size();
  } else if (key == "cores") {
    config.cores = setting.count(max_cores);
  } else if (key == "thrift") {
    config.gateways["thrift"].address = setting.text(R"(HOST:PORT, such as "127.0.0.1:9090")");
  } else if (key == "thrift-allow") {
    config.gateways["thrift"].allowed = setting.list(R"(a list of networks, such as ["10.0.0.0/8"])");
  } else if (key == "thrift-max-message") {
    setting.require(setting.size() <= max_thrift_message_bytes, R"(at most "1G")");
    config.gateways["thrift"].settings["max-message"] = std::to_string(setting.size());
  } else if (key == "thrift-max-connections" || key == "thrift-max-scanners") {
    config.gateways["thrift"].settings[std::string(key.substr(key.find('-') + 1))] =
        std::to_string(setting.count(max_thrift_count));
  } else {
    throw Error(
        ErrorCode::invalid,
        fmt::format("unknown key {}; the keys are data, memtable-size, region-size, job-memory, cores, "
                    "thrift, thrift-allow, thrift-max-message, thrift-max-connections and "
                    "thrift-max-scanners",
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
                   [&] { apply(config, file.parent_path(), {entry.first.str(), entry.second}); });
    }
  } catch (const toml::parse_error& error) {
    throw Error(ErrorCode::invalid, std::string(error.description())).within(place(error.source()));
  }
  return config;
}

void Config::set(std::string_view key, std::string_view text) {
  if (const std::optional<int64_t> number = parse_number<int64_t>(text)) {
    apply(*this, {}, {key, toml::value(*number)});
  } else {
    apply(*this, {}, {key, toml::value(std::string(text))});
  }
}

std::string NetworkConfig::bound_host() const {
  constexpr size_t start = std::string_view("tcp://").size();
  return listen.substr(start, listen.rfind(':') - start);
}

std::string NetworkConfig::advertised_host() const { return advertise.empty() ? bound_host() : advertise; }

std::string NetworkConfig::address() const {
  return "tcp://" + advertised_host() + listen.substr(listen.rfind(':'));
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
