#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/wire/messages.hpp"
#include "kernel/wire/store_folder.hpp"

namespace rowmill::actors {

// Where jobs keep what they need only while they run. The daemon empties it as it starts.
std::filesystem::path work_folder(const wire::StoreFolder& store);

// One job's files in the work folder. They go with this object.
class JobFiles {
 public:
  explicit JobFiles(const wire::StoreFolder& store) : store_(store) {}
  JobFiles(const JobFiles&) = delete;
  ~JobFiles();

  // The name by which workers reach `location`. A copy of a stream is taken from the client.
  std::string take(const wire::Location& location);
  // Returns the path of a new file.
  std::string write(std::string_view content);
  // `message` with the path of each copy replaced by the name of its stream.
  std::string with_stream_names(std::string message) const;

 private:
  struct File {
    std::string path;
    std::string stream;
  };

  const std::string& add(std::string stream);

  const wire::StoreFolder& store_;
  std::vector<File> files_;
};

}  // namespace rowmill::actors
