#include "kernel/base/draft_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <rowmill/error.hpp>

#include <cstdio>

#include "kernel/base/environment.hpp"

namespace rowmill {
namespace {

std::filesystem::path without_last_slashes(std::filesystem::path path) {
  while (!path.has_filename() && path.has_relative_path()) path = path.parent_path();
  return path;
}

}  // namespace

std::filesystem::path DraftFolder::path_for(const std::filesystem::path& target, uint64_t id) {
  return without_last_slashes(target).parent_path() / fmt::format(".rowmill-{:016x}", id);
}

DraftFolder::DraftFolder(std::filesystem::path target, uint64_t id)
    : target_(without_last_slashes(std::move(target))), draft_(path_for(target_, id)) {
  if (!target_.is_absolute()) throw Error(ErrorCode::invalid, "an output folder needs an absolute path");
  if (Environment::system().exists(target_)) fail_exists();
  with_context("cannot write to " + target_.string(), [&] { Environment::system().make_folder(draft_); });
}

DraftFolder::~DraftFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(draft_, ignored);
}

void DraftFolder::publish() {
  Environment::system().sync_folder(draft_);
  if (::renameat2(AT_FDCWD, draft_.c_str(), AT_FDCWD, target_.c_str(), RENAME_NOREPLACE) != 0) {
    if (errno == EEXIST) fail_exists();
    throw Error::from_errno("cannot create " + target_.string());
  }
  Environment::system().sync_folder(target_.parent_path());
}

void DraftFolder::fail_exists() const {
  throw Error(ErrorCode::conflict, target_.string() + " exists; an output folder must be new");
}

}  // namespace rowmill
