#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>

#include "tests/storage/workload.hpp"

namespace rowmill::test {
namespace {

// RC_PARAMS="max_success=10000" makes a long run with a fresh seed.
TEST(StoreModel, RandomWorkReadsAsInANaiveModel) {
  ::setenv("RC_PARAMS", "seed=1 max_success=40", 0);
  EXPECT_TRUE(rc::check([] {
    const auto seed = rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint64_t>()));
    const auto steps = *rc::gen::container<std::vector<uint64_t>>(seed);
    FakeEnvironment disk;
    Workload workload(disk);
    for (const uint64_t step : steps) workload.step(step);
  }));
}

}  // namespace
}  // namespace rowmill::test
