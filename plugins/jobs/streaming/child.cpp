#include "child.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rowmill/error.hpp>

#include <array>
#include <csignal>
#include <utility>

namespace streaming {
namespace {

using rowmill::Error;

constexpr int pipe_bytes = 1 << 20;
constexpr size_t read_bytes = size_t{256} << 10;

std::vector<char*> pointers(const std::vector<std::string>& strings) {
  std::vector<char*> all;
  all.reserve(strings.size() + 1);
  for (const std::string& text : strings) all.push_back(const_cast<char*>(text.c_str()));
  all.push_back(nullptr);
  return all;
}

// The child gets no other descriptors, and default signal handling. It stays in our process group, which ends
// with the job.
pid_t spawn(const Command& command, const std::vector<std::string>& variables, std::array<int, 3> streams) {
  const std::vector<char*> arguments = pointers(command.words);
  const std::vector<char*> environment = pointers(variables);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int number = 0; const int stream : streams)
    posix_spawn_file_actions_adddup2(&actions, stream, number++);
  posix_spawn_file_actions_addclosefrom_np(&actions, streams.size());
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  pid_t pid = 0;
  const int failure =
      posix_spawn(&pid, command.program.c_str(), &actions, &attributes, arguments.data(), environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (failure == 0) return pid;

  const std::string attempt = "cannot run " + command.title;
  // The program itself has been found.
  if (failure == ENOENT) {
    throw Error(rowmill::ErrorCode::not_found,
                attempt + ": the interpreter that its #! line names is missing, or that line ends with CRLF");
  }
  if (failure == ENOEXEC)
    throw Error(rowmill::ErrorCode::invalid,
                attempt + ": it is no program, and does not start with a #! line");
  throw Error::from_errno(attempt, failure);
}

}  // namespace

void Child::PipeEnd::close() {
  if (number >= 0) ::close(std::exchange(number, -1));
}

void Child::open_pipe(PipeEnd& reader, PipeEnd& writer) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw Error::from_errno("cannot make a pipe");
  reader.number = ends[0];
  writer.number = ends[1];
}

Child::Child(const Command& command, std::vector<std::string> variables)
    : output_buffer_(read_bytes), errors_buffer_(read_bytes / 4) {
  std::array<PipeEnd, 3> its;
  open_pipe(its[0], input_);
  open_pipe(output_, its[1]);
  open_pipe(errors_, its[2]);
  // Past the user's allowance a pipe stays small, which is only slower.
  for (const int end : {input_.number, output_.number}) ::fcntl(end, F_SETPIPE_SZ, pipe_bytes);
  if (::fcntl(input_.number, F_SETFL, O_NONBLOCK) != 0) throw Error::from_errno("cannot set up a pipe");
  for (char** variable = environ; *variable != nullptr; ++variable) variables.emplace_back(*variable);
  pid_ = spawn(command, variables, {its[0].number, its[1].number, its[2].number});
}

Child::~Child() {
  if (pid_ == 0) return;
  ::kill(pid_, SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
}

Child::Traffic Child::exchange(std::string_view input) {
  std::array<pollfd, 3> streams{{{input.empty() ? -1 : input_.number, POLLOUT, 0},
                                 {output_.number, POLLIN, 0},
                                 {errors_.number, POLLIN, 0}}};
  if (TEMP_FAILURE_RETRY(::poll(streams.data(), streams.size(), -1)) < 0)
    throw Error::from_errno("cannot wait for a pipe");
  return {streams[0].revents != 0 ? write(input) : 0,
          streams[1].revents != 0 ? read(output_, output_buffer_) : "",
          streams[2].revents != 0 ? read(errors_, errors_buffer_) : ""};
}

size_t Child::write(std::string_view input) {
  // A child that has stopped reading must not end this process with SIGPIPE.
  sigset_t broken_pipe;
  sigset_t before;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  ::pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  const ssize_t written = ::write(input_.number, input.data(), input.size());
  const int failure = written < 0 ? errno : 0;
  const timespec at_once{};
  ::sigtimedwait(&broken_pipe, nullptr, &at_once);
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);

  if (failure == EPIPE) {
    input_.close();
  } else if (failure != 0 && failure != EAGAIN) {
    throw Error::from_errno("cannot write to a pipe", failure);
  }
  return failure == 0 ? static_cast<size_t>(written) : 0;
}

std::string_view Child::read(PipeEnd& end, std::vector<char>& buffer) {
  const ssize_t size = TEMP_FAILURE_RETRY(::read(end.number, buffer.data(), buffer.size()));
  if (size < 0) throw Error::from_errno("cannot read from a pipe");
  if (size == 0) end.close();
  return {buffer.data(), static_cast<size_t>(size)};
}

int Child::wait() {
  int status = 0;
  const pid_t pid = std::exchange(pid_, 0);
  if (TEMP_FAILURE_RETRY(::waitpid(pid, &status, 0)) < 0)
    throw Error::from_errno("cannot wait for a process");
  return status;
}

}  // namespace streaming
