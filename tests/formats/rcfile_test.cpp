#include <gmock/gmock.h>

#include <random>

#include "tests/formats/host/host.hpp"
#include "tests/formats/writers/writers.hpp"
#include "tests/support/scratch.hpp"

namespace rowmill::test {
namespace {

using testing::HasSubstr;

const Lines all_fields{"0", "1", "2", "3", "4", "5"};

std::string data_file(const std::string& name) { return ROWMILL_TEST_DATA "/rcfile/" + name; }

Lines visits(const Lines& fields) {
  return read_path(data_file("visits.tsv"), {.format = "tsv", .fields = fields}).lines;
}

class RcFile : public testing::TestWithParam<std::string> {
 protected:
  static std::string path() { return data_file(GetParam() + ".rc"); }
};

INSTANTIATE_TEST_SUITE_P(Codecs, RcFile,
                         testing::Values("plain", "zlib", "gzip", "snappy", "lz4", "old-header"));

TEST_P(RcFile, HoldsWhatItsSourceDoes) {
  for (const Lines& fields : {all_fields, Lines{"4"}, Lines{"5", "9", "0", "5"}}) {
    const Lines expected = visits(fields);
    ASSERT_EQ(expected.size(), 600);
    for (const uint64_t split_bytes : {1, 4000, 1 << 20}) {
      EXPECT_EQ(read_path(path(), {.format = "rcfile", .fields = fields, .split_bytes = split_bytes}).lines,
                expected);
    }
  }
  const Outcome outcome = read_path(path(), {.format = "rcfile", .split_bytes = 1});
  EXPECT_EQ(outcome.splits, 6);
  EXPECT_EQ(locate(path(), "rcfile", outcome.positions.at(344)), "row 345");
}

TEST_P(RcFile, IsRefusedWhenCutOffInsideAGroup) {
  const ScratchFolder folder;
  const std::string bytes = read_file(path());
  const auto cut = folder.write("cut.rc", bytes);
  size_t readable = 0;
  for (size_t size = bytes.size(); size > 0;) {
    size -= size > 400 ? 97 : 1;
    std::filesystem::resize_file(cut, size);
    const Outcome outcome = read_path(cut, {.format = "rcfile"});
    if (outcome.error.empty()) {
      ++readable;
      EXPECT_TRUE(outcome.lines.empty() || bytes.substr(size, 4) == "\xFF\xFF\xFF\xFF") << size;
    } else {
      EXPECT_THAT(outcome.error, HasSubstr("cut off")) << size;
    }
  }
  EXPECT_GE(readable, 1);  // the header alone is an empty file
}

TEST_P(RcFile, NeverLosesRowsToDamage) {
  const std::string bytes = read_file(path());
  const Lines expected = visits(all_fields);
  const bool has_checksums = GetParam() == "zlib" || GetParam() == "gzip" || GetParam() == "old-header";
  std::mt19937 random(3);
  int refused = 0;
  for (int round = 0; round < 80; ++round) {
    std::string damaged = bytes;
    char& byte = damaged[random() % (round % 2 == 0 ? 400 : bytes.size())];
    byte = static_cast<char>(byte ^ 1 << random() % 8);
    const Outcome outcome = read_bytes(damaged, {.format = "rcfile", .fields = all_fields});
    refused += outcome.error.empty() ? 0 : 1;
    if (outcome.error.empty()) {
      EXPECT_TRUE(has_checksums ? outcome.lines == expected : outcome.lines.size() == 600) << round;
    }
  }
  EXPECT_GT(refused, 10);
}

TEST(RcFileColumns, AreNotDecompressedUnlessAskedFor) {
  std::string bytes = read_file(data_file("gzip.rc"));
  bytes[bytes.size() - 6] ^= 1;  // the checksum of the last column
  EXPECT_EQ(read_bytes(bytes, {.format = "rcfile", .fields = {"4"}}).lines, visits({"4"}));
  EXPECT_THAT(read_bytes(bytes, {.format = "rcfile", .fields = {"5"}}).error,
              HasSubstr("gzip data is damaged"));
}

// One column of one group, whose key claims `rows` values of two bytes each.
std::string one_column(const std::string& codec, std::string (*compress)(std::string_view), size_t rows,
                       const std::string& values) {
  const std::string stored = compress(values);
  const std::string key = "\x8C" + big_endian(rows) + "\x8C" + big_endian(stored.size()) + "\x8C" +
                          big_endian(2 * rows) + text("\x02\x84" + big_endian(rows - 1));
  return "RCF\x01\x01" + text("org.apache.hadoop.io.compress." + codec) + big_endian(1) +
         text("hive.io.rcfile.column.number") + text("1") + std::string(16, 's') +
         big_endian(key.size() + stored.size()) + big_endian(key.size()) + big_endian(compress(key).size()) +
         compress(key) + stored;
}

TEST(RcFileGroups, MayBeLargerThanABatch) {
  std::string values;
  Lines expected;
  for (int row = 0; row < 10'000; ++row) values += expected.emplace_back(std::to_string(10 + row % 90));
  const Request request{.format = "rcfile", .fields = {"0"}};
  EXPECT_TRUE(read_bytes(one_column("BZip2Codec", bzip2, 10'000, values), request).lines == expected);
  EXPECT_TRUE(read_bytes(one_column("ZStandardCodec", zstd, 10'000, values), request).lines == expected);
  EXPECT_THAT(read_bytes(one_column("GzipCodec", gzip, 1'000'000'000, values), request).error,
              HasSubstr("shorter than its values"));
  EXPECT_THAT(read_bytes(one_column("GzipCodec", gzip, 9'999, values), request).error,
              HasSubstr("longer than"));
  EXPECT_THAT(read_bytes(one_column("LzoCodec", gzip, 10'000, values), request).error, HasSubstr("LzoCodec"));
}

TEST(RcFileRequests, AreRefusedIfTheyCannotBeMet) {
  EXPECT_THAT(read_path(data_file("visits.tsv"), {.format = "rcfile"}).error, HasSubstr("not an RCFile"));
  EXPECT_THAT(read_path(data_file("plain.rc"), {.format = "rcfile", .fields = {"url"}}).error,
              HasSubstr("no names"));
  EXPECT_THAT(read_path(data_file("plain.rc"), {.format = "rcfile", .expected_fields = 2}).error,
              HasSubstr("has 6 columns"));
}

}  // namespace
}  // namespace rowmill::test
