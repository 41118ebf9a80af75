// Jobs that misbehave on request.
#include <rowmill/job.hpp>

#include <unistd.h>

#include <csignal>
#include <fstream>
#include <string>

// Counts lines. A line is an order to map, or to reduce when it is the key.
struct Unruly {
  using Value = int64_t;
  using Combiner = rowmill::Sum;

  explicit Unruly(rowmill::Setup& job) : line(job.field(0)), count(job.writes<int32_t>("cf:count")) {}

  void map(const rowmill::Row& record, rowmill::Emitter<Value>& out) const {
    const std::string_view order = record.get(line).value_or("");
    if (order == "throw in map") throw std::runtime_error("map gives up");
    if (order == "crash") std::raise(SIGKILL);
    if (order == "hang") {
      std::ofstream("hanging.new") << ::getpid();
      std::rename("hanging.new", "hanging");
      while (true) ::pause();
    }
    out.emit(order, order == "many" ? int64_t{INT32_MAX} : order == "most" ? INT64_MAX : 1);
  }

  void reduce(std::string_view order, rowmill::Values<Value> counts, rowmill::Output& out) const {
    if (order == "throw in reduce") throw std::runtime_error("reduce gives up");
    out.put(order, count, rowmill::sum(counts));
  }

  rowmill::Input<std::string_view> line;
  rowmill::Target<int32_t> count;
};

ROWMILL_JOB("unruly", Unruly)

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
