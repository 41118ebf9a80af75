#include "tests/e2e/harness.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <rowmill/error.hpp>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "kernel/base/process.hpp"
#include "kernel/wire/store_folder.hpp"

namespace rowmill::test {
namespace {

namespace fs = std::filesystem;

Descriptor make_capture() {
  Descriptor file(::memfd_create("capture", MFD_CLOEXEC));
  if (!file || ::fcntl(file.get(), F_SETFL, O_APPEND) != 0) throw Error::from_errno("cannot capture output");
  return file;
}

std::string content_of(const Descriptor& file) {
  return read_file("/proc/self/fd/" + std::to_string(file.get()));
}

Outcome expect_status(int status, const Words& words) {
  Outcome outcome = Process(command_program, words).wait();
  EXPECT_EQ(outcome.status, status) << testing::PrintToString(words) << '\n' << outcome.err;
  return outcome;
}

}  // namespace

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

Process::Process(const fs::path& program, Words arguments, std::optional<int> output)
    : out_(make_capture()),
      err_(make_capture()),
      pid_(launch({.program = program,
                   .arguments = std::move(arguments),
                   .descriptors = {{STDOUT_FILENO, output.value_or(out_.get())}, {STDERR_FILENO, err_.get()}},
                   .new_session = true})) {}

Process::~Process() {
  if (pid_ == 0) return;
  ::kill(-pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

void Process::signal(int number) const {
  if (pid_ != 0) ::kill(pid_, number);
}

void Process::signal_group(int number) const {
  if (pid_ != 0) ::kill(-pid_, number);
}

std::string Process::errors() const { return content_of(err_); }

bool Process::eventually_says(std::string_view text) const {
  return eventually([&] { return errors().find(text) != std::string::npos; });
}

Outcome Process::wait() {
  int status = 0;
  if (!eventually([&] { return ::waitpid(pid_, &status, WNOHANG) == pid_; })) {
    throw Error(ErrorCode::failed, "a process does not end; it has said: " + errors());
  }
  pid_ = 0;
  return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), content_of(out_), errors()};
}

CommandTest::CommandTest() {
  for (const char* name : {"ROWMILL_DATA", "ROWMILL_CONNECT", "ROWMILL_KEYS"}) ::unsetenv(name);
  fs::current_path(scratch_.path());
}

CommandTest::~CommandTest() {
  try {
    if (server_) {
      const Outcome outcome = stop_serving(SIGTERM);
      EXPECT_EQ(outcome.status, 0) << outcome.err;
    }
    fs::current_path(previous_folder_);
  } catch (const std::exception& failure) {
    ADD_FAILURE() << failure.what();
  }
}

Process CommandTest::start(Words words, std::optional<int> output) {
  return {command_program, std::move(words), output};
}

std::string CommandTest::ok(const Words& words) { return expect_status(0, words).out; }

std::string CommandTest::summary_of(const Words& words) { return expect_status(0, words).err; }

std::string CommandTest::fails(int status, const Words& words) {
  const Outcome outcome = expect_status(status, words);
  EXPECT_EQ(outcome.out, "") << testing::PrintToString(words);
  return outcome.err;
}

Outcome CommandTest::shell(const std::string& script) {
  const std::string folder = fs::path(command_program).parent_path();
  return Process("/bin/bash", {"-o", "pipefail", "-c", "PATH=$0:$PATH\n" + script, folder}).wait();
}

void CommandTest::serve(const Words& options) {
  Words words{"serve"};
  words.insert(words.end(), options.begin(), options.end());
  server_.emplace(command_program, words);
  ASSERT_TRUE(server_->eventually_says(" ready")) << server_->errors();
}

Outcome CommandTest::stop_serving(int signal) {
  server_->signal(signal);
  Outcome outcome = server_->wait();
  server_.reset();
  return outcome;
}

bool CommandTest::store_is_free() {
  return !wire::StoreFolder(store_folder).is_locked(wire::StoreFolder::Lock::store);
}

}  // namespace rowmill::test
