// Jobs that misbehave on request.
#include <rowmill/job.hpp>

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <string>
#include <thread>

namespace {

[[gnu::noinline]] int recurse(int depth) {
  volatile char frame[256] = {};
  return depth < 0 ? 0 : recurse(depth + 1) + frame[0];
}

// True the first time that any process asks.
bool is_first_time(const std::string& event) { return ::mkdir(event.c_str(), S_IRWXU) == 0; }

// An order is "WHAT in PHASE", or "WHAT" for map.
void obey(std::string_view order, std::string_view phase, const rowmill::Context& out) {
  const size_t cut = order.find(" in ");
  if ((cut == std::string_view::npos ? "map" : order.substr(cut + 4)) != phase) return;
  const std::string_view what = order.substr(0, cut);
  if (what == "throw") throw std::runtime_error(std::string(phase) + " gives up");
  if (what == "kill" || (what == "kill once" && is_first_time("killed"))) std::raise(SIGKILL);
  if (what == "stop once" && is_first_time("stopped")) std::raise(SIGSTOP);
  if (what == "segfault") std::raise(SIGSEGV);
  if (what == "segfault elsewhere") std::thread([] { std::raise(SIGSEGV); }).join();
  for (int step = 0; what == "chatter" && step < 12; ++step) {
    std::puts(std::string(size_t{4} << 20, 'x').c_str());
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  if (what == "abort") std::abort();
  if (what == "exit") std::exit(3);
  if (what == "recurse") recurse(0);
  for (int step = 0; what == "dawdle" && step < 15; ++step) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    out.progress();
  }
  if (what == "hang") {
    std::ofstream("hanging.new") << ::getpid();
    std::rename("hanging.new", "hanging");
    while (::access("released", F_OK) != 0) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

}  // namespace

// Counts lines, each of which may be an order.
struct Unruly {
  using Value = int64_t;
  using Combiner = rowmill::Sum;

  explicit Unruly(rowmill::Setup& job) : line(job.field(0)), count(job.writes<int32_t>("cf:count")) {}

  void map(const rowmill::Row& record, rowmill::Emitter<Value>& out) const {
    const std::string_view order = record.get(line).value_or("");
    obey(order, "map", out);
    out.emit(order, order == "many" ? int64_t{INT32_MAX} : order == "most" ? INT64_MAX : 1);
  }

  void reduce(std::string_view order, rowmill::Values<Value> counts, rowmill::Output& out) const {
    obey(order, "reduce", out);
    out.put(order, count, rowmill::sum(counts));
  }

  rowmill::Input<std::string_view> line;
  rowmill::Target<int32_t> count;
};

ROWMILL_JOB("unruly", Unruly)

// Copies each row's f:order to every output, with no reducers, and says which thread did.
struct UnrulyCopy {
  explicit UnrulyCopy(rowmill::Setup& job)
      : order(job.reads("f:order")), milliseconds(job.param_as<int>("sleep", "0")) {
    for (uint32_t output = 0; output < job.outputs().size(); ++output)
      copies.push_back(job.output(output).writes("f:order"));
  }

  void map(const rowmill::Row& row, rowmill::Output& out) const {
    const std::string_view what = *row.get(order);
    obey(what, "map", out);
    if (milliseconds > 0) {
      std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
      out.count("THREAD " + std::to_string(::gettid()));
    }
    const std::string value(what == "huge" ? std::string(rowmill::max_cell_bytes, 'x') : what);
    for (const auto copy : copies) out.put(row.key(), copy, value);
  }

  rowmill::Input<std::string_view> order;
  int milliseconds;
  std::vector<rowmill::Target<std::string_view>> copies;
};

ROWMILL_JOB("unruly-copy", UnrulyCopy)

// Every key writes one and the same cell.
struct Collide {
  using Value = std::string_view;

  explicit Collide(rowmill::Setup& job) : line(job.field(0)), last(job.writes("cf:last")) {}

  void map(const rowmill::Row& record, rowmill::Emitter<Value>& out) const {
    out.emit(record.get(line).value_or(""), "");
  }
  void reduce(std::string_view key, rowmill::Values<Value> /*values*/, rowmill::Output& out) const {
    out.put("row", last, key);
  }

  rowmill::Input<std::string_view> line;
  rowmill::Target<std::string_view> last;
};

ROWMILL_JOB("collide", Collide)
