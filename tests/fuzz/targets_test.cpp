#include <gtest/gtest.h>

#include <random>

#include "tests/fuzz/targets/target.hpp"

namespace rowmill::fuzz {
namespace {

// Some changed inputs must be accepted, or checksums keep the fuzzer from all that lies behind them.
void try_seeds_and_changes(const Target& target) {
  constexpr size_t changes = 300;
  const std::vector<std::string> seeds = target.seeds();
  for (const std::string& seed : seeds) ASSERT_NO_THROW(target.read(seed)) << testing::PrintToString(seed);
  std::mt19937_64 random(1);
  size_t accepted = 0;
  for (size_t change = 0; change < changes; ++change) {
    std::string input = seeds[change % seeds.size()];
    char& byte = input[random() % input.size()];
    byte = static_cast<char>(byte ^ (1 << (random() % 8)));
    if (target.accepts(input)) ++accepted;
  }
  EXPECT_GT(accepted, changes / 20);
  EXPECT_LT(accepted, changes);
}

TEST(FuzzTarget, Log) { try_seeds_and_changes(log_target); }
TEST(FuzzTarget, Segment) { try_seeds_and_changes(segment_target); }
TEST(FuzzTarget, Wire) { try_seeds_and_changes(wire_target); }
TEST(FuzzTarget, Filter) { try_seeds_and_changes(filter_target); }
TEST(FuzzTarget, RcFile) { try_seeds_and_changes(rcfile_target); }
TEST(FuzzTarget, SeqFile) { try_seeds_and_changes(seqfile_target); }
TEST(FuzzTarget, Csv) { try_seeds_and_changes(csv_target); }
TEST(FuzzTarget, Jsonl) { try_seeds_and_changes(jsonl_target); }

}  // namespace
}  // namespace rowmill::fuzz
