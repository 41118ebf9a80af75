#include "plugins/formats/lines/skipped_lines.hpp"

#include <algorithm>
#include <mutex>
#include <vector>

namespace rowmill::formats {
namespace {

constexpr ptrdiff_t first_few = 3;
// Splits are read side by side, so later lines may get their notes before the first ones do.
constexpr size_t max_notes = 12;

}  // namespace

// A worker runs one job.
bool SkippedLines::claim_note(std::string_view path, uint64_t position) {
  using Place = std::pair<std::string, uint64_t>;
  static std::mutex mutex;
  static std::vector<Place> noted;
  const std::lock_guard lock(mutex);
  Place place(path, position);
  const auto earlier = std::ranges::count_if(noted, [&](const Place& other) { return other < place; });
  if (earlier >= first_few || noted.size() == max_notes) return false;
  noted.push_back(std::move(place));
  return true;
}

std::string SkippedLines::locate(std::string_view path, uint64_t offset) {
  if (!finder_ || path != path_ || offset < finder_->offset()) {
    finder_.reset();
    path_ = path;
    finder_.emplace(text_.emplace(path_, encoding_));
  }
  return finder_->locate(offset);
}

std::string SkippedLines::note(std::string_view path, std::string_view place, std::string_view reason) {
  return std::string("skipped ").append(path).append(": ").append(place).append(": ").append(reason);
}

}  // namespace rowmill::formats
