#include "client/command/new_job.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

#include <rowmill/abi.h>

#include <algorithm>

#include "client/command/output.hpp"
#include "kernel/base/descriptor.hpp"
#include "kernel/base/environment.hpp"
#include "kernel/base/installation.hpp"

namespace rowmill::command {
namespace {

namespace fs = std::filesystem;

constexpr size_t max_name_bytes = sizeof(rowmill_label::name) - 1;

// Such a name needs no quoting in C++, CMake, a makefile or a shell.
void check_job_name(std::string_view name) {
  const auto fits = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '-' ||
           letter == '.';
  };
  if (!name.empty() && name.size() <= max_name_bytes && std::ranges::all_of(name, fits) &&
      name.front() != '-' && name.front() != '.') {
    return;
  }
  throw Error(
      ErrorCode::invalid,
      fmt::format("a job is named after its folder, and {} cannot be its name; use 1 to {} ASCII letters, "
                  "digits, '_', '-' and '.', with no '-' or '.' first, as in my-job",
                  quote(name), max_name_bytes));
}

// Unlike a store's files, it is for whoever the umask allows.
void write_new_file(const fs::path& path, std::string_view content, std::vector<fs::path>& made) {
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file) throw Error::from_errno("cannot create " + path.string());
  made.push_back(path);
  if (const int failure = write_all(file.get(), content))
    throw Error::from_errno("cannot write " + path.string(), failure);
}

}  // namespace

std::string write_job_project(const fs::path& folder) {
  if (folder.empty()) throw UsageError("the folder's name is empty");
  const std::string name = (fs::absolute(folder) / "").lexically_normal().parent_path().filename();
  check_job_name(name);
  if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder)))
    throw Error(ErrorCode::conflict, escape(folder.string()) + " exists; name a new or an empty folder");

  Environment& files = Environment::system();
  const fs::path templates = job_template_folder();
  std::vector<fs::path> made;
  try {
    std::error_code failure;
    if (fs::create_directories(folder, failure)) made.push_back(folder);
    if (failure) throw Error::from_errno("cannot create " + folder.string(), failure.value());
    for (const fs::path file : files.list(templates)) {
      std::string content(files.map(templates / file).bytes);
      boost::replace_all(content, "@NAME@", name);
      write_new_file(folder / file.stem(), content, made);
    }
  } catch (const std::exception&) {
    for (std::error_code ignored; !made.empty(); made.pop_back()) fs::remove(made.back(), ignored);
    throw;
  }
  return name;
}

}  // namespace rowmill::command
