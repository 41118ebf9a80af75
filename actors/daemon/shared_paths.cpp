#include "actors/daemon/shared_paths.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <rowmill/text.hpp>

#include <algorithm>

#include "kernel/base/environment.hpp"
#include "kernel/base/input_files.hpp"
#include "kernel/wire/file_lister.hpp"
#include "kernel/wire/store_folder.hpp"

namespace rowmill::actors {
namespace {

namespace fs = std::filesystem;

std::string real_path(const std::string& path) {
  std::error_code unreachable;
  const fs::path real = fs::weakly_canonical(path, unreachable);
  return wire::listed_path("", unreachable ? path : real.string());
}

// A folder that cannot be looked into is none of this user's stores.
bool is_store(const fs::path& folder) {
  try {
    return wire::StoreFolder::holds_store(folder);
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace

fs::path path_through(const Descriptor& file) {
  return fmt::format("/proc/{}/fd/{}", ::getpid(), file.get());
}

SharedPaths::SharedPaths(const NetworkConfig& network)
    : secrets_{network.keys, network.etcd.key_file, network.etcd.password_file} {
  for (const fs::path& path : network.shared_paths) paths_.push_back(wire::listed_path("", path));
}

Descriptor SharedPaths::open(const std::string& path) const {
  const auto holds = [&](const std::string& shared) {
    return wire::lies_under(path, shared) || wire::lies_under(path, real_path(shared));
  };
  if (path.find('\0') != std::string::npos || path != wire::listed_path("", path) ||
      std::ranges::none_of(paths_, holds)) {
    deny(path);
  }
  Descriptor file(::open(path.c_str(), O_PATH | O_CLOEXEC));
  const int failure = errno;
  check(path, file ? fs::read_symlink(path_through(file)).string() : real_path(path));
  if (!file) throw Error::from_errno("cannot read " + path, failure);
  return file;
}

void SharedPaths::add(const std::string& source, wire::FileList& list) const {
  if (list.sources.contains(source)) return;
  const Descriptor opened = open(wire::listed_path(list.directory, source));
  std::vector<std::string> names;
  if (fs::is_directory(path_through(opened))) {
    for (const std::string& name : Environment::system().list(path_through(opened))) {
      if (!is_hidden_input(name)) names.push_back(fs::path(source) / name);
    }
  } else {
    names = {source};
  }
  if (names.empty()) throw Error(ErrorCode::not_found, "the folder " + source + " has no input files");
  for (const std::string& name : names) {
    const std::string path = wire::listed_path(list.directory, name);
    list.files.push_back({.path = path, .shared = path});
  }
  list.sources[source] = std::move(names);
}

std::string SharedPaths::place_for(const std::string& folder) const {
  const fs::path path = wire::listed_path("", folder);
  if (folder.find('\0') != std::string::npos) deny(folder);
  return with_context("cannot write to " + escape(folder), [&] {
    return fs::read_symlink(path_through(open(path.parent_path()))) / path.filename();
  });
}

void SharedPaths::check(const std::string& path, const std::string& real) const {
  if (std::ranges::none_of(paths_,
                           [&](const auto& shared) { return wire::lies_under(real, real_path(shared)); }))
    deny(path);
  std::error_code missing;
  bool is_secret = std::ranges::any_of(
      secrets_, [&](const fs::path& secret) { return fs::equivalent(real, secret, missing); });
  for (fs::path folder = real; folder.has_relative_path(); folder = folder.parent_path())
    is_secret |= is_store(folder);
  if (is_secret)
    throw Error(ErrorCode::denied,
                escape(path) + " is part of a store or of its keys, which are never shared");
}

void SharedPaths::deny(const std::string& path) const {
  throw Error(
      ErrorCode::denied,
      fmt::format("{} was not streamed, and does not lie under a shared path of this node, which has {}",
                  escape(path), paths_.empty() ? "none" : fmt::to_string(fmt::join(paths_, ", "))));
}

}  // namespace rowmill::actors
