#include "kernel/wire/file_lister.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "kernel/base/input_files.hpp"

namespace rowmill::wire {
namespace {

namespace fs = std::filesystem;

// Each word between blanks, and each text between quotes, since either may be a file's name.
std::vector<std::string> words_of(std::string_view command) {
  std::vector<std::string> words;
  for (const std::string_view separators : {" \t\r\n'\"=;|&<>()", "'", "\""}) {
    for (size_t start = 0; start < command.size();) {
      const size_t end = std::min(command.find_first_of(separators, start), command.size());
      words.emplace_back(command.substr(start, end - start));
      start = end + 1;
    }
  }
  return words;
}

}  // namespace

std::string listed_path(const std::string& directory, const std::string& name) {
  std::string path = (fs::path("/") / directory / name).lexically_normal();
  while (path.starts_with("//")) path.erase(0, 1);
  if (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path;
}

bool lies_under(const std::string& path, const std::string& folder) {
  return path.starts_with(folder) &&
         (path.size() == folder.size() || folder == "/" || path[folder.size()] == '/');
}

std::vector<Location*> file_sources(RunJob& job) {
  std::vector<Location*> sources;
  for (Location& input : job.inputs) {
    if (input.format != "table") sources.push_back(&input);
  }
  for (auto& [name, file] : job.side_files) sources.push_back(&file);
  return sources;
}

FileLister::FileLister(const std::string& directory, const std::vector<std::string>& shared_paths) {
  list_.directory = listed_path("", fs::weakly_canonical(fs::path("/") / directory));
  for (const std::string& path : shared_paths) {
    std::error_code unreachable;
    const fs::path here = fs::weakly_canonical(path, unreachable);
    shared_paths_[listed_path("", unreachable ? path : here.string())] = path;
  }
}

std::string FileLister::shared_name(const std::string& name) const {
  if (shared_paths_.empty()) return {};
  std::error_code unreachable;
  const std::string real =
      listed_path("", fs::weakly_canonical(fs::path(list_.directory) / name, unreachable));
  for (const auto& [here, there] : shared_paths_) {
    if (!unreachable && lies_under(real, here))
      return listed_path(there, fs::path(real).lexically_relative(here));
  }
  return {};
}

void FileLister::add(const std::string& source, const std::string& path) {
  if (list_.sources.contains(source)) return;
  const std::vector<FoundFile> found = expand_input(path, list_.directory);
  std::vector<std::string>& names = list_.sources[source];
  for (const auto& [name, bytes] : found) {
    add_file(name, bytes);
    names.push_back(name);
  }
}

uint32_t FileLister::add_stream(const std::string& source) {
  list_.sources[source] = {source};
  list_.files.push_back({source});
  origins_.emplace_back();
  return static_cast<uint32_t>(list_.files.size() - 1);
}

void FileLister::add_programs(const RunJob& job) {
  if (job.job != "streaming") return;
  for (const auto& [parameter, command] : job.parameters) {
    if (parameter != "mapper" && parameter != "reducer") continue;
    for (const std::string& word : words_of(command)) {
      std::error_code no_file;
      if (!word.starts_with('/') && fs::is_regular_file(fs::path(list_.directory) / word, no_file)) add(word);
    }
  }
}

void FileLister::add_file(const std::string& name, uint64_t bytes) {
  const fs::path origin = fs::path(list_.directory) / name;
  const auto [known, is_new] = indexes_.emplace(listed_path(list_.directory, name), list_.files.size());
  if (!is_new && !fs::equivalent(origin, origins_[known->second])) {
    throw Error(ErrorCode::invalid,
                fmt::format("{} and {} are two files, but only a symbolic link tells them "
                            "apart; name them without '..'",
                            origin.string(), origins_[known->second].string()));
  }
  if (!is_new) return;
  if (list_.files.size() == max_listed_files) {
    throw Error(
        ErrorCode::invalid,
        fmt::format("at most {} files can be sent to a node; join them into fewer", max_listed_files));
  }
  list_.files.push_back({known->first, bytes, ::access(origin.c_str(), X_OK) == 0, shared_name(name)});
  origins_.push_back(origin);
}

}  // namespace rowmill::wire
