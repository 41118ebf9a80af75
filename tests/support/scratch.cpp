#include "tests/support/scratch.hpp"

#include <rowmill/error.hpp>

#include <cstdlib>
#include <fstream>

#include "kernel/base/environment.hpp"

namespace rowmill::test {

namespace fs = std::filesystem;

ScratchFolder::ScratchFolder() {
  std::string pattern = fs::temp_directory_path() / "rowmill-test-XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr) throw Error::from_errno("cannot create " + pattern);
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path ScratchFolder::write(const fs::path& name, std::string_view content) const {
  fs::path file = path_ / name;
  fs::create_directories(file.parent_path());
  std::ofstream out(file, std::ios::binary);
  out.exceptions(std::ios::failbit | std::ios::badbit);
  out << content << std::flush;
  return file;
}

std::string read_file(const fs::path& path) { return std::string(Environment::system().map(path).bytes); }

std::string error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace rowmill::test
