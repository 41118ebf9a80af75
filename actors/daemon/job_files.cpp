#include "actors/daemon/job_files.hpp"

#include <fmt/format.h>

#include "kernel/base/environment.hpp"
#include "kernel/base/random.hpp"

namespace rowmill::actors {

namespace fs = std::filesystem;

fs::path work_folder(const wire::StoreFolder& store) { return store.run_folder() / "work"; }

JobFiles::~JobFiles() {
  for (const File& file : files_) ::unlink(file.path.c_str());
}

std::string JobFiles::take(const wire::Location& location) {
  if (location.stream.empty()) return location.name;
  const std::string& path = add(location.stream);
  Environment::system().rename(store_.run_folder() / "spool" / fs::path(location.name).filename(), path);
  return path;
}

std::string JobFiles::write(std::string_view content) {
  const std::string& path = add("");
  Environment::system().create(path)->append(content);
  return path;
}

std::string JobFiles::with_stream_names(std::string message) const {
  for (const auto& [path, stream] : files_) {
    for (size_t at = 0; !stream.empty() && (at = message.find(path, at)) != std::string::npos;
         at += stream.size())
      message.replace(at, path.size(), stream);
  }
  return message;
}

const std::string& JobFiles::add(std::string stream) {
  files_.push_back({work_folder(store_) / fmt::format("{:016x}", random_id()), std::move(stream)});
  return files_.back().path;
}

}  // namespace rowmill::actors
