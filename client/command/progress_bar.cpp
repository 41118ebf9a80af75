#include "client/command/progress_bar.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "client/command/output.hpp"

namespace rowmill::command {
namespace {

constexpr std::chrono::milliseconds patience{200};
constexpr int bar_width = 30;

}  // namespace

ProgressBar::ProgressBar() : on_terminal_(::isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (!shown_.empty()) write_all(STDERR_FILENO, "\r\x1B[K");
}

void ProgressBar::show(std::string_view activity, uint64_t done, uint64_t total) {
  const auto elapsed = std::chrono::steady_clock::now() - started_;
  if (!on_terminal_ || elapsed < patience) return;
  const double share = total == 0 ? 0 : std::min(1.0, static_cast<double>(done) / static_cast<double>(total));
  const std::string filled(static_cast<size_t>(share * bar_width), '#');
  std::string line = fmt::format("\r{:10} [{:.<{}}] {:3}%  {} s\x1B[K", activity, filled, bar_width,
                                 static_cast<int>(share * 100), elapsed / std::chrono::seconds(1));
  if (line != shown_) write_all(STDERR_FILENO, line);
  shown_ = std::move(line);
}

client::Progress ProgressBar::showing(std::string_view activity) {
  return [this, activity](const wire::WorkProgress& work) { show(activity, work.done, work.total); };
}

}  // namespace rowmill::command
