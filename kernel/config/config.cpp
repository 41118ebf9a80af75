#include "kernel/config/config.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <toml++/toml.h>

#include <rowmill/error.hpp>
#include <rowmill/types.hpp>

#include "kernel/base/environment.hpp"

namespace rowmill {
namespace {

constexpr size_t min_size = size_t{64} << 10;
constexpr int64_t max_cores = 1024;

void apply(Config& config, const std::filesystem::path& file, std::string_view key, const toml::node& value) {
  const auto require = [&](bool condition, std::string_view expectation) {
    if (!condition) throw Error(ErrorCode::invalid, fmt::format("{} must be {}", key, expectation));
  };
  if (key == "data") {
    require(!value.value_or(std::string()).empty(), "a folder's path in quotes");
    config.data = file.parent_path() / *value.value<std::string>();
  } else if (key == "memtable-size" || key == "region-size") {
    const std::optional<size_t> size =
        value.is_integer() ? value.value<size_t>() : parse_size(value.value_or(std::string()));
    require(size >= min_size, R"(a size of at least "64K", such as "128M")");
    (key == "region-size" ? config.region_bytes : config.memtable_bytes) = *size;
  } else if (key == "cores") {
    const int64_t cores = value.value_exact<int64_t>().value_or(0);
    require(cores >= 1 && cores <= max_cores, fmt::format("a number from 1 to {}", max_cores));
    config.cores = static_cast<size_t>(cores);
  } else {
    throw Error(
        ErrorCode::invalid,
        fmt::format("unknown key {}; the keys are data, memtable-size, region-size and cores", quote(key)));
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

std::optional<size_t> parse_size(std::string_view text) {
  const size_t unit = text.empty() ? std::string_view::npos : std::string_view("KMGTkmgt").find(text.back());
  const size_t shift = unit == std::string_view::npos ? 0 : 10 * (unit % 4 + 1);
  const std::optional<size_t> number =
      parse_number<size_t>(text.substr(0, text.size() - (shift == 0 ? 0 : 1)));
  if (!number || *number > SIZE_MAX >> shift) return std::nullopt;
  return *number << shift;
}

size_t available_cores() {
  cpu_set_t cores;
  if (::sched_getaffinity(0, sizeof cores, &cores) != 0) throw Error::from_errno("cannot count the cores");
  return static_cast<size_t>(CPU_COUNT(&cores));
}

}  // namespace rowmill
