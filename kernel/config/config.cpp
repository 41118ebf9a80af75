#include "kernel/config/config.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <toml++/toml.h>
#include <unistd.h>

#include <rowmill/error.hpp>
#include <rowmill/types.hpp>

#include <algorithm>
#include <array>
#include <climits>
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
constexpr int64_t max_rebuild_seconds = int64_t{7} * 24 * 3600;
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
  std::filesystem::path folder;  // where a relative path starts

  void require(bool condition, std::string_view expectation) const {
    if (!condition) throw Error(ErrorCode::invalid, fmt::format("{} must be {}", key, expectation));
  }

  std::string text(std::string_view expectation) const {
    require(!value.value_or(std::string()).empty(), expectation);
    return *value.value<std::string>();
  }

  std::filesystem::path resolve(const std::string& path) const {
    return std::filesystem::absolute(folder / path);
  }
  std::filesystem::path file() const { return resolve(text("a file's path in quotes")); }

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

std::optional<uint16_t> parse_port(std::string_view text) {
  const int64_t port = parse_number<int64_t>(text).value_or(0);
  return port >= 1 && port <= UINT16_MAX ? std::optional(static_cast<uint16_t>(port)) : std::nullopt;
}

// A name, an IPv4 address, or an IPv6 address in brackets.
bool is_host(std::string_view text) {
  if (text.starts_with('[')) return text.ends_with(']');
  return !text.empty() && text.find_first_of(":/,;@ ") == std::string_view::npos;
}

bool is_wildcard(std::string_view host) { return host == "*" || host == "0.0.0.0" || host == "[::]"; }

void set_listen(Config& config, const Setting& setting) {
  constexpr std::string_view form = R"(tcp://HOST:PORT, such as "tcp://10.0.0.1:7000")";
  NetworkConfig& network = config.network;
  network.listen = setting.text(form);
  setting.require(network.listen.starts_with("tcp://") &&
                      parse_port(network.listen.substr(network.listen.rfind(':') + 1)) &&
                      is_host(network.bound_host()),
                  form);
}

void set_advertise(Config& config, const Setting& setting) {
  constexpr std::string_view form = R"(a host with no port, such as "node1.example.com")";
  config.network.advertise = setting.text(form);
  setting.require(is_host(config.network.advertise) && !is_wildcard(config.network.advertise), form);
}

void set_shared_paths(Config& config, const Setting& setting) {
  config.network.shared_paths.clear();
  for (const std::string& path : setting.list(R"(a list of folders, such as ["/mnt/shared"])"))
    config.network.shared_paths.push_back(setting.resolve(path));
}

void set_worker_ports(Config& config, const Setting& setting) {
  constexpr std::string_view form = R"(a range of ports, such as "7100-7199")";
  const std::string range = setting.text(form);
  const size_t dash = range.find('-');
  config.network.first_worker_port = parse_port(range.substr(0, dash)).value_or(0);
  config.network.last_worker_port = parse_port(range.substr(dash + 1)).value_or(0);
  setting.require(config.network.first_worker_port != 0 &&
                      config.network.first_worker_port <= config.network.last_worker_port,
                  form);
}

void set_etcd(Config& config, const Setting& setting) {
  constexpr std::string_view form = R"(a list of URLs, such as ["https://10.0.0.1:2379"])";
  config.network.etcd.endpoints = setting.list(form);
  for (const std::string& url : config.network.etcd.endpoints)
    setting.require(url.starts_with("http://") || url.starts_with("https://"), form);
}

void set_etcd_prefix(Config& config, const Setting& setting) {
  std::string& prefix = config.network.etcd.prefix;
  prefix = setting.text(R"(a text, such as "rowmill/")");
  if (!prefix.ends_with('/')) prefix += '/';
}

void set_thrift_max_message(Config& config, const Setting& setting) {
  setting.require(setting.size() <= max_thrift_message_bytes, R"(at most "1G")");
  config.gateways["thrift"].settings["max-message"] = std::to_string(setting.size());
}

void set_thrift_count(Config& config, const Setting& setting) {
  config.gateways["thrift"].settings[std::string(setting.key.substr(setting.key.find('-') + 1))] =
      std::to_string(setting.count(max_thrift_count));
}

struct Key {
  std::string_view name;
  void (*apply)(Config&, const Setting&);
};

constexpr Key keys[] = {
    {"data",
     [](Config& to, const Setting& from) { to.data = from.folder / from.text("a folder's path in quotes"); }},
    {"memtable-size", [](Config& to, const Setting& from) { to.memtable_bytes = from.size(); }},
    {"region-size", [](Config& to, const Setting& from) { to.region_bytes = from.size(); }},
    {"job-memory", [](Config& to, const Setting& from) { to.job_bytes = from.size(); }},
    {"cores", [](Config& to, const Setting& from) { to.cores = from.count(max_cores); }},
    {"listen", set_listen},
    {"keys", [](Config& to, const Setting& from) { to.network.keys = from.file(); }},
    {"advertise", set_advertise},
    {"shared-paths", set_shared_paths},
    {"peer-port",
     [](Config& to, const Setting& from) {
       to.network.peer_port = static_cast<uint16_t>(from.count(UINT16_MAX));
     }},
    {"worker-ports", set_worker_ports},
    {"rebuild-after",
     [](Config& to, const Setting& from) {
       to.network.rebuild_after = std::chrono::seconds(from.count(max_rebuild_seconds));
     }},
    {"etcd", set_etcd},
    {"etcd-prefix", set_etcd_prefix},
    {"etcd-ca", [](Config& to, const Setting& from) { to.network.etcd.ca_file = from.file(); }},
    {"etcd-certificate",
     [](Config& to, const Setting& from) { to.network.etcd.certificate_file = from.file(); }},
    {"etcd-key", [](Config& to, const Setting& from) { to.network.etcd.key_file = from.file(); }},
    {"etcd-user",
     [](Config& to, const Setting& from) { to.network.etcd.user = from.text("a name in quotes"); }},
    {"etcd-password-file",
     [](Config& to, const Setting& from) { to.network.etcd.password_file = from.file(); }},
    {"thrift",
     [](Config& to, const Setting& from) {
       to.gateways["thrift"].address = from.text(R"(HOST:PORT, such as "127.0.0.1:9090")");
     }},
    {"thrift-allow",
     [](Config& to, const Setting& from) {
       to.gateways["thrift"].allowed = from.list(R"(a list of networks, such as ["10.0.0.0/8"])");
     }},
    {"thrift-max-message", set_thrift_max_message},
    {"thrift-max-connections", set_thrift_count},
    {"thrift-max-scanners", set_thrift_count},
};

void apply(Config& config, const Setting& setting) {
  const Key* key = std::ranges::find(keys, setting.key, &Key::name);
  if (key != std::end(keys)) return key->apply(config, setting);
  std::vector<std::string_view> names;
  std::ranges::transform(keys, std::back_inserter(names), &Key::name);
  throw Error(ErrorCode::invalid,
              fmt::format("unknown key {}; the keys are {}", quote(setting.key), fmt::join(names, ", ")));
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  if (::gethostname(name.data(), name.size() - 1) != 0)
    throw Error::from_errno("cannot read the host's name");
  return name.data();
}

}  // namespace

Config Config::read(const std::filesystem::path& file) {
  const auto place = [&](const toml::source_region& source) {
    return fmt::format("{} line {}", file.string(), source.begin.line);
  };
  // A pipe cannot be mapped, and would pass for an empty file.
  if (std::filesystem::is_fifo(file))
    throw Error(ErrorCode::invalid, file.string() + " is a pipe; put the settings in a file");
  Config config;
  try {
    for (const auto& entry : toml::parse(Environment::system().map(file).bytes)) {
      with_context(place(entry.first.source()),
                   [&] { apply(config, {entry.first.str(), entry.second, file.parent_path()}); });
    }
  } catch (const toml::parse_error& error) {
    throw Error(ErrorCode::invalid, std::string(error.description())).within(place(error.source()));
  }
  return config;
}

void Config::set(std::string_view key, std::string_view text) {
  if (const std::optional<int64_t> number = parse_number<int64_t>(text)) {
    apply(*this, {key, toml::value(*number)});
  } else {
    apply(*this, {key, toml::value(std::string(text))});
  }
}

void Config::complete() {
  const auto require = [](bool condition, const char* complaint) {
    if (!condition) throw Error(ErrorCode::invalid, complaint);
  };
  if (cores == 0) cores = available_cores();
  const EtcdSettings& etcd = network.etcd;
  require(etcd.certificate_file.empty() == etcd.key_file.empty(),
          "etcd-certificate and etcd-key go together");
  require(etcd.user.empty() == etcd.password_file.empty(), "etcd-user and etcd-password-file go together");
  require(etcd.endpoints.empty() || !network.listen.empty(),
          "a node of a cluster must listen: add --listen tcp://HOST:PORT and --keys FILE");
  if (network.listen.empty()) return;
  const char* inherited = std::getenv("ROWMILL_KEYS");
  if (network.keys.empty() && inherited != nullptr && *inherited != 0)
    network.keys = std::filesystem::absolute(inherited);
  require(!network.keys.empty(),
          "TCP is always encrypted, so --listen needs --keys FILE; `rowmill keygen FILE` writes one");
  if (network.advertise.empty() && is_wildcard(network.bound_host())) network.advertise = host_name();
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
