// Every later release must open these stores whole. tests/data/README.md says how each was made.
#include "tests/e2e/harness.hpp"

namespace rowmill::test {
namespace {

namespace fs = std::filesystem;

using StoredFormats = CommandTest;

TEST_F(StoredFormats, Version1OpensWhole) {
  const fs::path sample = ROWMILL_TEST_DATA "/store-1";
  fs::copy(sample / "rowmill-data", store_folder, fs::copy_options::recursive);
  const auto cells_of = [](const std::string& table) {
    return ok({"scan", table, "--versions", "3", "--timestamps"});
  };
  ok({"check"});
  EXPECT_EQ(ok({"describe", "shop:orders"}), read_file(sample / "schema.tsv"));
  EXPECT_EQ(cells_of("shop:orders"), read_file(sample / "orders.tsv"));
  ok({"snapshot", "clone", "early", "copy"});
  EXPECT_EQ(cells_of("copy"), read_file(sample / "early.tsv"));
  EXPECT_THAT(ok({"jobs"}), testing::HasSubstr("import\tsucceeded"));
  EXPECT_EQ(ok({"incr", "shop:orders", "k07", "n:visits"}), "6\n");
}

}  // namespace
}  // namespace rowmill::test
