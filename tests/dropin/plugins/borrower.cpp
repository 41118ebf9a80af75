// Writes, for each line, its own edition and that of the libraries that it needs. A test changes either in
// the built files.
#include <rowmill/job.hpp>

#include <unistd.h>

#include <csignal>
#include <fstream>

const char* borrowed_edition();

namespace {
const char* volatile own_edition = "plugin-1";
}

struct Borrower {
  explicit Borrower(rowmill::Setup& job) : line(job.field(0)), edition(job.writes("cf:edition")) {}

  // The line "wait" makes the file `waiting` and waits for the file `go`. The file `crash` ends one worker.
  void map(const rowmill::Row& record, rowmill::Output& out) const {
    if (record.get(line) == "wait") {
      std::ofstream("waiting").close();
      while (::access("go", F_OK) != 0) ::usleep(1000);
      if (::unlink("crash") == 0) std::raise(SIGKILL);
    }
    out.put(*record.get(line), edition, std::string(own_edition) + " " + borrowed_edition());
  }

  rowmill::Input<std::string_view> line;
  rowmill::Target<std::string_view> edition;
};

ROWMILL_JOB("borrower", Borrower)
