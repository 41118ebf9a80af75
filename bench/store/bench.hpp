// The store's benchmarks, as a client of a running daemon. Each prints its figures and throws if a result is
// wrong. docs/benchmarks.md has the method.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "client/library/buffered_writer.hpp"
#include "client/library/client.hpp"

namespace rowmill::bench {

struct Options {
  std::filesystem::path store;
  uint64_t size = 0;  // rows, or a shape's cells
  uint64_t seed = 0;
  double seconds = 0;  // of each timed loop
};

void run_ycsb(const Options& options);
void run_rates(const Options& options);
// On an empty table. `store` may also be tcp://HOST:PORT, with the keys that ROWMILL_KEYS names.
void run_replication(const Options& options);
void run_shape(std::string_view shape, const Options& options);
// On the table that run_shape left.
void run_first_get(std::string_view shape, const Options& options);

inline constexpr const char* table_name = "bench";
inline constexpr const char* family = "f";

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

template <class Work>
double seconds_of(const Work& work) {
  const Stopwatch watch;
  work();
  return watch.seconds();
}

// One line for the harness: the name, a tab and the number.
void report(std::string_view name, double figure);
// Reorders the samples.
double percentile(std::vector<double>& samples, double fraction);

inline void expect(bool right, const char* fault) {
  if (!right) throw Error(ErrorCode::failed, std::string("wrong result: ") + fault);
}

// YCSB's hash: FNV-1a of the number's bytes, as a magnitude.
uint64_t scatter(uint64_t number);
// "user" and the row's hash.
std::string hashed_key(uint64_t row);

// Starts each value, and decides the rest of its 100 bytes, which do not compress.
struct Stamp {
  uint64_t row = 0;
  uint32_t field = 0;
  uint32_t update = 0;  // 0 for the value that the row began with
  bool operator==(const Stamp&) const = default;
};
std::string value_of(const Stamp& stamp);
// Throws unless `value` is all that value_of makes of its stamp.
Stamp stamp_of(std::string_view value);

}  // namespace rowmill::bench
