#include "actors/engine/input_files.hpp"

#include <glob.h>
#include <sys/stat.h>

#include <rowmill/error.hpp>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <span>

#include "kernel/base/environment.hpp"

namespace rowmill::engine {
namespace {

namespace fs = std::filesystem;

bool is_hidden(const std::string& name) { return name.starts_with('_') || name.starts_with('.'); }

void add_path(const fs::path& path, bool is_named, std::vector<InputFile>& files) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) throw Error::from_errno("cannot read " + path.string());
  if (S_ISREG(status.st_mode)) {
    files.push_back({path, static_cast<uint64_t>(status.st_size)});
  } else if (!S_ISDIR(status.st_mode)) {
    throw Error(ErrorCode::invalid, path.string() + " is neither a regular file nor a folder");
  } else if (!is_named) {
    throw Error(ErrorCode::invalid,
                path.string() + " is a folder within an input folder; name the files with a glob, such as '" +
                    (path.parent_path() / "*/*").string() + "' or '" + (path.parent_path() / "*.*").string() +
                    "'");
  } else {
    for (const std::string& name : Environment::system().list(path)) {
      if (!is_hidden(name)) add_path(path / name, false, files);
    }
  }
}

std::vector<std::string> match(const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, ::globfree);
  const auto stop_if_unreadable = [](const char* /*folder*/, int error) {
    return error == ENOENT || error == ENOTDIR ? 0 : 1;
  };
  const int outcome = ::glob(pattern.c_str(), GLOB_BRACE | GLOB_NOSORT, stop_if_unreadable, &found);
  if (outcome != 0 && outcome != GLOB_NOMATCH) throw Error::from_errno("cannot expand " + pattern);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  std::ranges::sort(paths);
  paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
  return paths;
}

}  // namespace

std::vector<InputFile> expand_input(const std::string& pattern) {
  std::vector<InputFile> files;
  if (pattern.find_first_of("*?[{") == std::string::npos || Environment::system().exists(pattern)) {
    add_path(pattern, true, files);
    if (files.empty()) throw Error(ErrorCode::not_found, "the folder " + pattern + " has no input files");
    return files;
  }
  const bool wants_hidden = is_hidden(fs::path(pattern).filename());
  for (const std::string& path : match(pattern)) {
    if (wants_hidden || !is_hidden(fs::path(path).filename())) add_path(path, true, files);
  }
  if (files.empty()) throw Error(ErrorCode::not_found, "no file matches " + pattern);
  return files;
}

}  // namespace rowmill::engine
