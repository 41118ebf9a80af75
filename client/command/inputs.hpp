// The inputs of `run` and `import`: what a word names, and copies of those that can be read only once.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kernel/base/descriptor.hpp"
#include "kernel/base/input_files.hpp"
#include "kernel/wire/messages.hpp"

namespace rowmill::command {

// table:NAME or FORMAT:PATH. `option` is named in the UsageError.
wire::Location parse_location(std::string_view option, std::string_view word);

// FORMAT:PATH, or a path whose name gives the format. Says so if the format is only a guess.
wire::Location parse_import_path(const std::string& word);

// The same for an export, whose first bytes can give the format too. That of a stream is settled when a Spool
// takes it. Throws a UsageError for any other file, since its fields need names.
wire::Location parse_export_path(const std::string& word);

// The format that a file's extension stands for, before that of any compression.
std::optional<std::string> format_by_name(std::filesystem::path path);
bool has_compressed_name(const std::filesystem::path& path);

// Throws not_found unless `input` is a table, standard input, a path that exists or a glob that matches.
void check_input_exists(const wire::Location& input);

// Copies of streams in a store's `run` folder, where a job can read them in parts and more than once.
class Spool {
 public:
  // With no store, the library uploads streams itself. Only one whose format is unknown is then copied, to a
  // temporary file.
  explicit Spool(std::filesystem::path store) : store_(std::move(store)) {}
  Spool(const Spool&) = delete;
  // Removes the copies that no job has taken.
  ~Spool();

  // If `input` is a stream, reads it to its end and points `input` at the copy.
  void take(wire::Location& input);

 private:
  void open_folder();

  std::filesystem::path store_;
  std::filesystem::path folder_;
  Descriptor folder_lock_;
  std::vector<std::string> copies_;
};

}  // namespace rowmill::command
