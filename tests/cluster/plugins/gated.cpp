// Jobs that wait at a gate in one phase, so that a test can act while they are in it.
#include <rowmill/job.hpp>

#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <string>
#include <thread>

namespace {

// A process that reaches it leaves a file named after its id in the folder, and waits for the file `open`.
class Gate {
 public:
  explicit Gate(rowmill::Setup& job)
      : folder_(job.param("gate", "")),
        phase_(job.param("phase", "")),
        holds_one_(job.param_as<bool>("holds-one", "false")) {
    pass("planning");
  }

  void pass(std::string_view phase) {
    if (phase != phase_) return;
    phase_.clear();
    if (holds_one_ && ::mkdir((folder_ + "/taken").c_str(), S_IRWXU) != 0) return;
    std::ofstream(folder_ + "/" + std::to_string(::getpid())).flush();
    while (::access((folder_ + "/open").c_str(), F_OK) != 0)
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }

 private:
  std::string folder_;
  std::string phase_;
  bool holds_one_;
};

}  // namespace

// For each value of f:word, the rows that have it, in the order in which they reach reduce.
struct Gated {
  using Value = std::string_view;

  explicit Gated(rowmill::Setup& job)
      : gate(job), word(job.reads("f:word")), rows(job.writes("f:rows")), refused(job.param("refuse", "")) {}

  void map(const rowmill::Row& row, rowmill::Emitter<Value>& out) {
    gate.pass("mapping");
    out.emit(*row.get(word), row.key());
  }

  void reduce(std::string_view key, rowmill::Values<Value> keys, rowmill::Output& out) {
    gate.pass("reducing");
    if (key == refused) throw std::runtime_error("reduce gives up");
    std::string all;
    for (const std::string_view each : keys) all.append(each).push_back(' ');
    out.put(key, rows, all);
    out.log("reduced " + std::string(key));
  }

  Gate gate;
  rowmill::Input<std::string_view> word;
  rowmill::Target<std::string_view> rows;
  std::string refused;
};

ROWMILL_JOB("gated", Gated)

// Has no reducers. It copies each row's f:word, with the name that the table `names` has for it.
struct GatedLookup {
  explicit GatedLookup(rowmill::Setup& job)
      : gate(job), word(job.reads("f:word")), names(job.looks_up("names")), name(job.writes("f:name")) {}

  void map(const rowmill::Row& row, rowmill::Output& out) {
    gate.pass("mapping");
    const auto found = out.get(names, *row.get(word));
    if (!found) return;
    for (const auto& cell : found->cells()) out.put(row.key(), name, cell.value);
  }

  Gate gate;
  rowmill::Input<std::string_view> word;
  rowmill::Lookup names;
  rowmill::Target<std::string_view> name;
};

ROWMILL_JOB("gated-lookup", GatedLookup)
