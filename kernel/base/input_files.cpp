#include "kernel/base/input_files.hpp"

#include <glob.h>
#include <sys/stat.h>

#include <rowmill/error.hpp>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <span>

#include "kernel/base/environment.hpp"

namespace rowmill {
namespace {

namespace fs = std::filesystem;

void add_path(const fs::path& directory, const fs::path& path, bool is_named, std::vector<FoundFile>& files) {
  struct stat status{};
  if (::stat((directory / path).c_str(), &status) != 0)
    throw Error::from_errno("cannot read " + path.string());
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
    for (const std::string& name : Environment::system().list(directory / path)) {
      if (!is_hidden_input(name)) add_path(directory, path / name, false, files);
    }
  }
}

std::vector<std::string> match(const std::string& pattern, const fs::path& directory) {
  const std::string start = pattern.starts_with('/') ? "" : (directory / "").string();
  std::string literal_start;
  for (const char byte : start) {
    if (std::string_view("*?[]{},\\").find(byte) != std::string_view::npos) literal_start += '\\';
    literal_start += byte;
  }
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, ::globfree);
  const auto stop_if_unreadable = [](const char* /*folder*/, int error) {
    return error == ENOENT || error == ENOTDIR ? 0 : 1;
  };
  const int outcome =
      ::glob((literal_start + pattern).c_str(), GLOB_BRACE | GLOB_NOSORT, stop_if_unreadable, &found);
  if (outcome != 0 && outcome != GLOB_NOMATCH) throw Error::from_errno("cannot expand " + pattern);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  for (std::string& path : paths) path.erase(0, start.size());
  std::ranges::sort(paths);
  paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
  return paths;
}

}  // namespace

std::vector<FoundFile> expand_input(const std::string& pattern, const fs::path& directory) {
  std::vector<FoundFile> files;
  if (pattern.find_first_of("*?[{") == std::string::npos ||
      Environment::system().exists(directory / pattern)) {
    add_path(directory, pattern, true, files);
    if (files.empty()) throw Error(ErrorCode::not_found, "the folder " + pattern + " has no input files");
    return files;
  }
  const bool wants_hidden = is_hidden_input(fs::path(pattern).filename());
  for (const std::string& path : match(pattern, directory)) {
    if (wants_hidden || !is_hidden_input(fs::path(path).filename())) add_path(directory, path, true, files);
  }
  if (files.empty()) throw Error(ErrorCode::not_found, "no file matches " + pattern);
  return files;
}

bool names_a_stream(const std::string& path) {
  const fs::file_status status = fs::status(path);
  if (!fs::exists(status) || fs::is_directory(status)) return false;
  const std::string whole = fs::absolute(path).lexically_normal();
  return !fs::is_regular_file(status) || whole.starts_with("/dev/std") || whole.starts_with("/dev/fd/") ||
         whole.starts_with("/proc/");
}

}  // namespace rowmill
