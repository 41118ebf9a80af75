#include "kernel/base/draft_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <rowmill/error.hpp>

#include <cstdio>

#include "kernel/base/environment.hpp"
#include "kernel/base/random.hpp"

namespace rowmill {

DraftFolder::DraftFolder(std::filesystem::path target) : target_(std::move(target)) {
  while (!target_.has_filename() && target_.has_relative_path()) target_ = target_.parent_path();
  if (!target_.is_absolute()) throw Error(ErrorCode::invalid, "an output folder needs an absolute path");
  if (Environment::system().exists(target_)) fail_exists();
  draft_ = target_.parent_path() / fmt::format(".rowmill-{:016x}", random_id());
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
