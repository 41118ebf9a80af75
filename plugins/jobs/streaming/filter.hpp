#pragma once

#include <sys/wait.h>

#include <rowmill/job.hpp>

#include <cstring>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "child.hpp"
#include "lines.hpp"
#include "reporter.hpp"

namespace streaming {

// One task's run of a command. Lines are added to input(), and those that the command prints go to `take`.
class Filter {
 public:
  Filter(const Command& command, bool status_matters, std::vector<std::string> variables = {})
      : title_(command.title), status_matters_(status_matters) {
    child_.emplace(command, std::move(variables));
  }

  rowmill::Buffer& input() { return input_; }

  // Call it after each line or few.
  template <class Take>
  void pump(rowmill::Context& job, const Take& take) {
    if (input_.size() >= batch_bytes) [[unlikely]]
      run(job, take, false);
  }

  // Waits for the command's end, and throws if it failed. Does nothing after a throw.
  template <class Take>
  void finish(rowmill::Context& job, const Take& take) {
    run(job, take, true);
  }

 private:
  static constexpr size_t batch_bytes = size_t{256} << 10;
  static constexpr size_t max_line_bytes = size_t{256} << 20;

  template <class Take>
  [[gnu::noinline]] void run(rowmill::Context& job, const Take& take, bool to_the_end) try {
    std::string_view rest = input_.view();
    input_.clear();
    if (!child_) return;
    while (!rest.empty() && child_->takes_input()) rest.remove_prefix(exchange(job, take, rest));
    if (rest.empty() && !to_the_end) return;

    child_->end_input();
    while (child_->gives_output()) exchange(job, take, "");
    reporter_.flush(job);
    check(child_->wait());
    child_.reset();
    output_.flush(take);
    if (!rest.empty()) job.note(title_ + " did not read all of its input");
  } catch (...) {
    child_.reset();
    throw;
  }

  // Returns how much of `input` the command took.
  template <class Take>
  size_t exchange(rowmill::Context& job, const Take& take, std::string_view input) {
    const Child::Traffic traffic = child_->exchange(input);
    job.progress();
    reporter_.add(traffic.errors, job);
    output_.add(traffic.output, take);
    if (output_.unfinished_bytes() > max_line_bytes)
      throw std::runtime_error(title_ + " printed a line of more than 256 MiB");
    return traffic.taken;
  }

  void check(int status) const {
    if (WIFEXITED(status) && (WEXITSTATUS(status) == 0 || !status_matters_)) return;
    const std::string end = WIFEXITED(status) ? "exit status " + std::to_string(WEXITSTATUS(status))
                                              : "signal " + std::to_string(WTERMSIG(status)) + " (" +
                                                    ::strsignal(WTERMSIG(status)) + ")";
    throw std::runtime_error(title_ + " ended with " + end + reporter_.last_words());
  }

  std::string title_;
  bool status_matters_;
  std::optional<Child> child_;  // nothing once it has ended
  rowmill::Buffer input_;
  LineCutter output_;
  Reporter reporter_;
};

}  // namespace streaming
