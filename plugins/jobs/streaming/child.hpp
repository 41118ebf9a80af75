#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "command.hpp"

namespace streaming {

// A process with pipes as its three standard streams. If it has not been waited for, it is killed at the end.
class Child {
 public:
  // What one exchange moved. The bytes are valid until the next.
  struct Traffic {
    size_t taken = 0;
    std::string_view output;
    std::string_view errors;
  };

  // `variables` are NAME=VALUE, and are added to our environment.
  Child(const Command& command, std::vector<std::string> variables);
  Child(const Child&) = delete;
  ~Child();

  // Waits until the child takes some of `input`, writes something or closes a stream. As it always serves
  // all three, it cannot deadlock. Needs either input that the child may take, or gives_output().
  Traffic exchange(std::string_view input);

  bool takes_input() const { return input_.number >= 0; }
  bool gives_output() const { return output_.number >= 0 || errors_.number >= 0; }
  void end_input() { input_.close(); }

  // Its status, as waitpid gives it.
  int wait();

 private:
  struct PipeEnd {
    PipeEnd() = default;
    PipeEnd(const PipeEnd&) = delete;
    ~PipeEnd() { close(); }
    void close();
    int number = -1;
  };

  static void open_pipe(PipeEnd& reader, PipeEnd& writer);
  size_t write(std::string_view input);
  static std::string_view read(PipeEnd& end, std::vector<char>& buffer);

  PipeEnd input_;
  PipeEnd output_;
  PipeEnd errors_;
  std::vector<char> output_buffer_;
  std::vector<char> errors_buffer_;
  pid_t pid_ = 0;  // 0 once waited for
};

}  // namespace streaming
