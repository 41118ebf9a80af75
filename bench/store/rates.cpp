// Batched and single puts, pipelined gets, and a lone get beside a bare round trip.
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <deque>
#include <random>

#include "bench/store/bench.hpp"
#include "kernel/wire/socket.hpp"
#include "kernel/wire/store_folder.hpp"

namespace rowmill::bench {
namespace {

constexpr size_t gets_in_flight = 256;
constexpr size_t puts_in_flight = 128;
constexpr int calls_per_turn = 500;

// A process that sends each message back, over the daemon's kind of socket. Make it before any thread.
class Echo {
 public:
  explicit Echo(const std::string& endpoint) : child_(fork()) {
    if (child_ < 0) throw Error::from_errno("cannot start the echo");
    if (child_ == 0) serve(endpoint);
  }
  Echo(const Echo&) = delete;
  ~Echo() {
    kill(child_, SIGKILL);
    waitpid(child_, nullptr, 0);
  }

 private:
  [[noreturn]] static void serve(const std::string& endpoint) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    zmq::context_t context;
    zmq::socket_t socket = wire::make_socket(context, zmq::socket_type::router);
    socket.bind(endpoint);
    for (zmq::message_t part; socket.recv(part);) {
      socket.send(part, part.more() ? zmq::send_flags::sndmore : zmq::send_flags::none);
    }
    _exit(1);
  }

  pid_t child_;
};

void check_get(uint64_t row, const client::Cells& cells) {
  expect(cells.size() == 1 && stamp_of(cells[0].value) == Stamp{row}, "a get missed its row");
}

void time_puts(client::Table table, uint64_t rows) {
  client::BufferedWriter writer(std::move(table));
  const Stopwatch watch;
  for (uint64_t row = 0; row < rows; ++row) {
    writer.put(hashed_key(row), family, "q", value_of({row}));
  }
  writer.flush();
  report("puts", static_cast<double>(rows) / watch.seconds());
}

// Of one new row each, from `row` on. Returns the row after the last.
uint64_t time_single_puts(client::Table& table, std::string_view name, size_t at_once, uint64_t row,
                          const Options& options) {
  std::deque<client::Pending<wire::Done>> in_flight;
  const uint64_t first = row;
  const Stopwatch watch;
  for (; watch.seconds() < options.seconds; ++row) {
    in_flight.push_back(table.write({client::one_put(hashed_key(row), family, "q", value_of({row}))}));
    if (in_flight.size() < at_once) continue;
    in_flight.front().wait();
    in_flight.pop_front();
  }
  for (auto& put : in_flight) put.wait();
  report(name, static_cast<double>(row - first) / watch.seconds());
  return row;
}

void time_pipelined_gets(client::Table& table, const Options& options, std::mt19937_64& random) {
  std::deque<std::pair<uint64_t, client::Pending<client::Cells>>> in_flight;
  double gets = 0;
  const Stopwatch watch;
  do {
    while (in_flight.size() < gets_in_flight && watch.seconds() < options.seconds) {
      const uint64_t row = random() % options.size;
      in_flight.emplace_back(row, table.start_get(hashed_key(row)));
    }
    check_get(in_flight.at(0).first, in_flight.at(0).second.wait());
    in_flight.pop_front();
    ++gets;
  } while (!in_flight.empty());
  report("gets", gets / watch.seconds());
}

void time_lone_gets(client::Table& table, const std::string& echo, const Options& options,
                    std::mt19937_64& random) {
  zmq::context_t context;
  zmq::socket_t socket = wire::make_socket(context, zmq::socket_type::dealer);
  socket.set(zmq::sockopt::rcvtimeo, 10'000);
  socket.connect(echo);
  const std::string payload = value_of({});
  std::vector<double> gets;
  std::vector<double> trips;
  for (const Stopwatch watch; watch.seconds() < options.seconds;) {
    for (int call = 0; call < calls_per_turn; ++call) {
      const uint64_t row = random() % options.size;
      gets.push_back(seconds_of([&] { check_get(row, table.get(hashed_key(row))); }));
    }
    for (int call = 0; call < calls_per_turn; ++call) {
      trips.push_back(seconds_of([&] {
        zmq::message_t reply;
        socket.send(zmq::buffer(payload));
        expect(socket.recv(reply) && reply.to_string_view() == payload, "the echo did not answer");
      }));
    }
  }
  report("lone get", percentile(gets, 0.5));
  report("round trip", percentile(trips, 0.5));
}

}  // namespace

void run_rates(const Options& options) {
  const wire::StoreFolder folder(options.store);
  const Echo echo(folder.endpoint("echo"));
  client::Client client(options.store);
  client::Table table = client.table(table_name);
  table.create({{{.name = family}}});
  time_puts(table, options.size);
  table.flush();
  expect(table.count() == options.size, "the table has lost or gained rows");
  std::mt19937_64 random(options.seed);
  time_pipelined_gets(table, options, random);
  time_lone_gets(table, folder.endpoint("echo"), options, random);
}

void run_replication(const Options& options) {
  const char* keys = std::getenv("ROWMILL_KEYS");
  client::Client client = options.store.string().starts_with("tcp://") && keys != nullptr
                              ? client::Client(client::Remote{{options.store.string()}, keys})
                              : client::Client(options.store);
  client::Table table = client.table(table_name);
  time_puts(table, options.size);
  table.flush();
  uint64_t rows = time_single_puts(table, "pipelined puts", puts_in_flight, options.size, options);
  rows = time_single_puts(table, "lone puts", 1, rows, options);
  table.flush();
  expect(table.count() == rows, "the table has lost or gained rows");
  std::mt19937_64 random(options.seed);
  time_pipelined_gets(table, options, random);
}

}  // namespace rowmill::bench
