// Runs the built `rowmill` as a user would.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/base/descriptor.hpp"
#include "tests/support/scratch.hpp"

namespace rowmill::test {

inline constexpr const char* command_program = ROWMILL_BUILD_DIR "/bin/rowmill";

using Words = std::vector<std::string>;

struct Outcome {
  int status = 0;  // as a shell reports it: 128 + N after signal N
  std::string out;
  std::string err;
};

// Asks until `condition` holds. False if that takes a minute.
[[nodiscard]] bool eventually(const std::function<bool()>& condition);

// A child in a session of its own. If it is still running at the end, it is killed with its process group.
class Process {
 public:
  // It writes to the descriptor `output`, if given, in place of Outcome::out.
  Process(const std::filesystem::path& program, Words arguments, std::optional<int> output = std::nullopt);
  Process(const Process&) = delete;
  ~Process();

  void signal(int number) const;
  // Also its children.
  void signal_group(int number) const;
  // Its standard error so far.
  std::string errors() const;
  [[nodiscard]] bool eventually_says(std::string_view text) const;
  // Throws if it runs on for a minute.
  Outcome wait();

 private:
  Descriptor out_;
  Descriptor err_;
  pid_t pid_ = 0;  // 0 once reaped
};

// The working directory is a new scratch folder, so the store is its rowmill-data. Each command starts a
// daemon of its own, unless serve() has been called.
class CommandTest : public testing::Test {
 protected:
  CommandTest();
  ~CommandTest() override;

  static Process start(Words words, std::optional<int> output = std::nullopt);
  static Outcome rowmill(Words words) { return start(std::move(words)).wait(); }
  // Expects success, and returns standard output.
  static std::string ok(const Words& words);
  // Expects success, and returns standard error.
  static std::string summary_of(const Words& words);
  // Expects this exit status and no results, and returns standard error.
  static std::string fails(int status, const Words& words);
  // Runs bash with pipefail, and with `rowmill` on its PATH.
  static Outcome shell(const std::string& script);

  // Starts `rowmill serve` and waits until it is ready. If it still runs when the test ends, it must then
  // end cleanly.
  void serve(const Words& options = {});
  // Signals the daemon of serve() and waits for its end.
  Outcome stop_serving(int signal);

  // Whether no daemon has the store.
  static bool store_is_free();
  // Makes a file in the working directory.
  void write(const std::filesystem::path& name, std::string_view content) const {
    scratch_.write(name, content);
  }

  static inline const std::filesystem::path store_folder = "rowmill-data";

 private:
  ScratchFolder scratch_;
  std::filesystem::path previous_folder_ = std::filesystem::current_path();
  std::optional<Process> server_;
};

// A CommandTest with a daemon up from the start.
class ServedTest : public CommandTest {
 protected:
  void SetUp() override { serve(); }
};

}  // namespace rowmill::test
