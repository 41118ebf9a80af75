// YCSB's core workloads.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <optional>
#include <random>

#include "bench/store/bench.hpp"

namespace rowmill::bench {
namespace {

constexpr uint32_t fields = 10;
constexpr uint64_t max_scan_rows = 100;
constexpr size_t operations_in_flight = 128;
constexpr size_t rows_per_region = 500'000;

enum class Kind { read, update, insert, scan, read_modify_write };

struct Workload {
  char name;
  Kind usual;
  Kind other;
  double usual_share;
  bool favours_latest = false;
};

// Those that insert come last, as YCSB advises.
constexpr std::array<Workload, 6> workloads{{{'A', Kind::read, Kind::update, 0.5},
                                             {'B', Kind::read, Kind::update, 0.95},
                                             {'C', Kind::read, Kind::read, 1},
                                             {'F', Kind::read, Kind::read_modify_write, 0.5},
                                             {'D', Kind::read, Kind::insert, 0.95, true},
                                             {'E', Kind::scan, Kind::insert, 0.95}}};

// Ranks from 0, by the method of Gray and others that YCSB uses.
class Zipfian {
 public:
  explicit Zipfian(uint64_t items)
      : items_(static_cast<double>(items)),
        total_(zeta(items)),
        first_two_(zeta(2)),
        eta_((1 - std::pow(2 / items_, 1 - theta)) / (1 - first_two_ / total_)) {}

  // `uniform` is in [0, 1).
  uint64_t rank(double uniform) const {
    if (uniform * total_ < first_two_) return uniform * total_ < 1 ? 0 : 1;
    return static_cast<uint64_t>(
        std::min(items_ - 1, items_ * std::pow(1 - eta_ * (1 - uniform), 1 / (1 - theta))));
  }

 private:
  static constexpr double theta = 0.99;

  // The sum of the weights: the first exactly, and the rest as an integral.
  static double zeta(uint64_t items) {
    const uint64_t exact = std::min<uint64_t>(items, 32);
    double sum = 0;
    for (uint64_t item = 1; item <= exact; ++item) sum += std::pow(item, -theta);
    const auto area = [](uint64_t end) {
      return std::pow(static_cast<double>(end) + 0.5, 1 - theta) / (1 - theta);
    };
    return sum + area(items) - area(exact);
  }

  double items_;
  double total_;
  double first_two_;
  double eta_;
};

std::string field_name(uint32_t field) { return {'f', 'i', 'e', 'l', 'd', static_cast<char>('0' + field)}; }

Mutation put_of(const Stamp& stamp) {
  return {.family = family, .qualifier = field_name(stamp.field), .value = value_of(stamp)};
}

RowMutations new_row(uint64_t row) {
  RowMutations written{hashed_key(row)};
  written.mutations.reserve(fields);
  for (uint32_t field = 0; field < fields; ++field) written.mutations.push_back(put_of({row, field}));
  return written;
}

class Driver {
 public:
  explicit Driver(const Options& options)
      : client_(options.store),
        table_(client_.table(table_name)),
        random_(options.seed),
        loaded_rows_(options.size),
        sent_rows_(options.size),
        durable_rows_(options.size),
        recency_(options.size) {}

  // In key order, into regions that are cut beforehand.
  void load() {
    std::vector<std::pair<std::array<char, 24>, uint64_t>> order(loaded_rows_);
    for (uint64_t row = 0; row < loaded_rows_; ++row) {
      std::ranges::copy(hashed_key(row), order[row].first.begin());
      order[row].second = row;
    }
    std::ranges::sort(order, {}, [](const auto& entry) { return bytes_of(entry.first); });
    last_loaded_key_ = hashed_key(order.back().second);
    std::vector<std::string> splits;
    for (size_t at = rows_per_region; at < order.size(); at += rows_per_region) {
      splits.push_back(hashed_key(order[at].second));
    }
    table_.create({{{.name = family}}}, splits);
    client::BufferedWriter writer(table_);
    for (const auto& [key, row] : order) writer.write(new_row(row));
    writer.flush();
    table_.flush();
  }

  void run(const Workload& workload, double seconds) {
    std::vector<double> latencies;
    std::deque<Operation> in_flight;
    const Stopwatch watch;
    do {
      while (in_flight.size() < operations_in_flight && watch.seconds() < seconds) {
        in_flight.push_back(start(workload));
      }
      Operation oldest = std::move(in_flight.at(0));
      in_flight.pop_front();
      if (take_reply(oldest)) {
        latencies.push_back(oldest.watch.seconds());
      } else {
        in_flight.push_back(std::move(oldest));
      }
    } while (!in_flight.empty());
    report(fmt::format("{} rate", workload.name), static_cast<double>(latencies.size()) / watch.seconds());
    report(fmt::format("{} p99", workload.name), percentile(latencies, 0.99));
  }

  void check_row_count() { expect(table_.count() == durable_rows_, "the table has lost or gained rows"); }

 private:
  struct Operation {
    Kind kind = Kind::read;
    uint64_t row = 0;
    uint64_t rows_wanted = 1;
    Stopwatch watch;
    std::optional<client::Pending<wire::Page>> reading;
    std::optional<client::Pending<wire::Done>> writing;
  };

  double uniform() { return std::uniform_real_distribution<double>()(random_); }

  Operation start(const Workload& workload) {
    Operation operation{.kind = uniform() < workload.usual_share ? workload.usual : workload.other};
    operation.row = workload.favours_latest ? durable_rows_ - 1 - recency_.rank(uniform())
                                            : scatter(popularity_.rank(uniform())) % loaded_rows_;
    if (operation.kind == Kind::insert) {
      operation.writing = table_.write({new_row(sent_rows_++)});
    } else if (operation.kind == Kind::update) {
      operation.writing = send_update(operation.row);
    } else if (operation.kind == Kind::scan) {
      operation.rows_wanted = 1 + random_() % max_scan_rows;
      operation.reading = send_read({.start = hashed_key(operation.row)}, operation.rows_wanted);
    } else {
      operation.reading = send_read(KeyRange::only(hashed_key(operation.row)), std::nullopt);
    }
    return operation;
  }

  client::Pending<wire::Page> send_read(KeyRange range, std::optional<uint64_t> limit) {
    return client_.connection().send(wire::Scan{table_name, {.range = std::move(range)}, limit});
  }

  client::Pending<wire::Done> send_update(uint64_t row) {
    updates_.push_back(
        {row, static_cast<uint32_t>(random_() % fields), static_cast<uint32_t>(updates_.size() + 1)});
    return table_.write({{hashed_key(row), {put_of(updates_.back())}}});
  }

  // Returns whether that ends the operation.
  bool take_reply(Operation& operation) {
    if (operation.writing) {
      operation.writing->wait();
      if (operation.kind == Kind::insert) recency_ = Zipfian(++durable_rows_);
      return true;
    }
    check(operation, operation.reading->wait());
    if (operation.kind == Kind::read_modify_write) operation.writing = send_update(operation.row);
    return !operation.writing;
  }

  void check(const Operation& operation, const wire::Page& page) const {
    expect(page.scanner == 0 && page.cells.rows != 0 && page.cells.rows % fields == 0,
           "a read did not return whole rows");
    std::string_view key;
    uint64_t row = operation.row;
    for (uint32_t index = 0; index < page.cells.rows; ++index) {
      const PageCell cell = page_cell(page.cells, index);
      const Stamp stamp = stamp_of(cell.value);
      const uint32_t field = index % fields;
      if (field == 0) {
        if (index != 0) row = stamp.row;
        expect(cell.row > key && cell.row == hashed_key(row), "a read returned the wrong row");
        key = cell.row;
      }
      expect(stamp.row == row && stamp.field == field && cell.qualifier == field_name(field),
             "a value is in the wrong place");
      expect(stamp.update == 0 || updates_.at(stamp.update - 1) == stamp, "a value was never written");
    }
    const uint64_t rows = page.cells.rows / fields;
    expect(rows == operation.rows_wanted || (rows < operation.rows_wanted && key >= last_loaded_key_),
           "a read returned the wrong number of rows");
  }

  client::Client client_;
  client::Table table_;
  std::mt19937_64 random_;
  uint64_t loaded_rows_;
  uint64_t sent_rows_;
  uint64_t durable_rows_;
  Zipfian recency_;
  Zipfian popularity_{10'000'000'000};  // YCSB hashes this many ranks onto the rows
  std::string last_loaded_key_;
  std::vector<Stamp> updates_;
};

}  // namespace

void run_ycsb(const Options& options) {
  Driver driver(options);
  report("in flight", operations_in_flight);
  report("load", seconds_of([&] { driver.load(); }));
  for (const Workload& workload : workloads) driver.run(workload, options.seconds);
  driver.check_row_count();
}

}  // namespace rowmill::bench
