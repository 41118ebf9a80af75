#include <gmock/gmock.h>

#include <functional>
#include <random>
#include <stdexcept>

#include "kernel/base/checksum.hpp"
#include "storage/segment/block.hpp"
#include "storage/segment/segment_writer.hpp"
#include "storage/segment/string_file.hpp"
#include "tests/storage_read/tables.hpp"
#include "tests/support/scratch.hpp"

namespace rowmill::storage::test {
namespace {

using rowmill::test::error_of;
using testing::HasSubstr;

Schema one_family() { return {{{.name = "f", .versions = 3}}}; }

std::vector<Version> versions_in(const Writes& puts) {
  std::vector<Version> versions;
  for (const auto& [row, mutations] : puts) {
    for (const Mutation& cell : mutations) {
      versions.push_back({row, cell.family, cell.qualifier, cell.timestamp, cell.value});
    }
  }
  return versions;
}

struct EncodingCase {
  const char* name;
  std::function<Mutation(size_t)> cell;
  double bytes_per_row;  // besides the key
};

void PrintTo(const EncodingCase& tested, std::ostream* out) { *out << tested.name; }

class Encodings : public testing::TestWithParam<EncodingCase> {};

TEST_P(Encodings, ReadBackAndTakeTheirSize) {
  constexpr size_t rows = 3000;
  Writes writes;
  Writes keys_alone;
  std::vector<BatchRow> expected;
  for (size_t row = 0; row < rows; ++row) {
    const Mutation cell = GetParam().cell(row);
    writes[key_of(row)] = {cell};
    keys_alone[key_of(row)] = {put("f", "q", 1, "")};
    expected.push_back({key_of(row), {cell.value}});
  }
  const Layer layer = segment_layer(writes);
  const auto table = table_of(one_family(), {layer});
  EXPECT_EQ(scan_rows(table, {}), versions_in(writes));
  EXPECT_EQ(scan_batches(table, {}, {{"f", "q"}}), expected);
  const auto bytes = static_cast<double>(layer.segment->file_bytes() - segment_image(keys_alone).size());
  EXPECT_NEAR(bytes / rows, GetParam().bytes_per_row, 0.2);
}

Mutation with_value(std::string value) { return put("f", "q", 1, std::move(value)); }
Mutation with_timestamp(size_t offset) {
  return put("f", "q", 1'700'000'000'000 + static_cast<int64_t>(offset), "");
}

const std::vector<EncodingCase> encoding_cases = {
    {"fixed", [](size_t row) { return with_value(key_of(row)); }, 8},
    {"offsets", [](size_t row) { return with_value(key_of(row) + std::string(row % 3, '+')); }, 9 + 4},
    {"one_value", [](size_t) { return with_value("always the same"); }, 0},
    {"narrow_codes", [](size_t row) { return with_value(key_of(row % 256)); }, 1 + 256 * 12 / 3000.0},
    {"wide_codes", [](size_t row) { return with_value(key_of(row % 257)); }, 2 + 257 * 12 / 3000.0},
    {"deltas_of_1", [](size_t row) { return with_timestamp(row % 256); }, 1},
    {"deltas_of_2", [](size_t row) { return with_timestamp(row % 257); }, 2},
    {"deltas_of_4", [](size_t row) { return with_timestamp(row << 16); }, 4},
    {"deltas_of_8", [](size_t row) { return with_timestamp(row << 32); }, 8},
};
INSTANTIATE_TEST_SUITE_P(Segment, Encodings, testing::ValuesIn(encoding_cases));

TEST(Segment, FindsEveryKeyAndEveryGap) {
  std::mt19937 random(1);
  for (const size_t longest : {size_t{6}, size_t{70}, max_prefixed_key_bytes, size_t{300}}) {
    const auto any_key = [&] {
      std::string key(random() % 2 == 0 ? longest : 1 + random() % longest, '\0');
      for (size_t place = random() % key.size(); place < key.size(); ++place)
        key[place] = "\0a\xFF"[random() % 3];
      return key;
    };
    Writes writes;
    while (writes.size() < 200) writes[any_key()] = {with_value("v")};
    const Layer layer = segment_layer(writes);
    ASSERT_EQ(scan_rows(table_of(one_family(), {layer}), {}), versions_in(writes));
    const KeyChunk& keys = layer.segment->block(layer.segment->blocks_in({}).front()).keys();
    for (int trial = 0; trial < 1000; ++trial) {
      const std::string key = trial % 2 == 0 ? any_key() : std::next(writes.begin(), trial / 5)->first;
      const auto row = static_cast<uint32_t>(std::distance(writes.begin(), writes.lower_bound(key)));
      const auto from = static_cast<uint32_t>(row < writes.size() ? random() % (row + 1) : 0);
      for (const auto found : {keys.find(key), keys.find_from(from, key)}) {
        ASSERT_EQ(found.row, row) << quote(key);
        ASSERT_EQ(found.found, writes.contains(key)) << quote(key);
      }
    }
  }
}

TEST(Segment, DescribesItselfAndFiltersAbsentRows) {
  Writes writes;
  for (size_t row = 0; row < max_block_rows + 10; ++row) writes[key_of(2 * row)] = {with_value("v")};
  writes[key_of(2 * max_block_rows)].push_back(with_value("again"));
  const rowmill::test::ScratchFolder folder;
  const auto path = folder.write("one.segment", segment_image(writes));
  const auto segment = Segment::open(Environment::system(), path);
  EXPECT_EQ(segment->path(), path);
  EXPECT_EQ(segment->file_bytes(), std::filesystem::file_size(path));
  EXPECT_EQ(segment->rows(), writes.size());
  EXPECT_EQ(segment->first_row(), writes.begin()->first);
  EXPECT_EQ(segment->last_row(), writes.rbegin()->first);
  EXPECT_EQ(segment->max_sequence(), 2U);

  const auto blocks = segment->blocks_in({});
  ASSERT_EQ(blocks.size(), 2U);
  EXPECT_EQ(blocks[0].flags, block_is_plain);
  EXPECT_EQ(blocks[1].flags, 0U);
  std::array<size_t, 2> passed{};
  for (size_t number = 0; number < 2 * max_block_rows; ++number) {
    passed[number % 2] += segment->block(blocks[0]).bloom().may_contain(checksum(key_of(number))) ? 1 : 0;
  }
  EXPECT_EQ(passed[0], max_block_rows);
  EXPECT_LT(passed[1], max_block_rows * 3 / 100);
}

TEST(Segment, RefusesRowsAndCellsOutOfOrder) {
  std::string image;
  SegmentWriter writer(std::make_unique<StringFile>(image));
  const Cell cells[] = {{"f", "b", "v"}, {"f", "a", "v"}};
  writer.add("m", std::span(cells, 1));
  EXPECT_THROW(writer.add("m", std::span(cells, 1)), std::logic_error);
  EXPECT_THROW(writer.add("a", std::span(cells, 1)), std::logic_error);
  EXPECT_THROW(writer.add("x", cells), std::logic_error);
}

// Has dense columns with gaps and loose cells.
std::string small_image() {
  Writes writes;
  for (size_t row = 0; row < 20; ++row) {
    writes[key_of(row)] = {put("f", "colour", 1, row % 2 == 0 ? "red" : "ultramarine")};
    if (row != 3)
      writes[key_of(row)].push_back(put("f", "number", static_cast<int64_t>(row), std::to_string(row * row)));
  }
  writes[key_of(5)].push_back({CellKind::delete_column, "f", "number", 9, ""});
  writes[key_of(6)].push_back(put("f", "rare", 2, "x"));
  return segment_image(writes);
}

TEST(Segment, EveryFlippedBitIsFoundAndGivesNoWrongAnswer) {
  const std::string image = small_image();
  const ScanSpec point{.range = KeyRange::only(key_of(7))};
  const std::vector<ColumnSelector> columns = {{"f", "colour"}};
  const auto sound = table_of(one_family(), {{.segment = segment_from(image)}});
  const auto rows = scan_rows(sound, {});
  const auto row = scan_rows(sound, point);
  const auto batches = scan_batches(sound, {}, columns);
  const auto is_reported = [](const std::function<void()>& read) {
    try {
      read();
      return false;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::damaged);
      EXPECT_TRUE(std::string_view(error.what()).starts_with("test.segment: ")) << error.what();
      return true;
    }
  };

  size_t unnoticed_by_batches = 0;
  for (size_t bit = 0; bit < image.size() * 8 && !HasFailure(); ++bit) {
    std::string flipped = image;
    flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ (1 << (bit % 8)));
    std::shared_ptr<const Segment> segment;
    if (is_reported([&] { segment = segment_from(flipped); })) continue;
    EXPECT_TRUE(is_reported([&] { segment->verify(); })) << "bit " << bit;
    if (bit % 8 != bit / 8 % 8) continue;
    const auto table = table_of(one_family(), {{.segment = segment}});
    is_reported([&] { EXPECT_EQ(scan_rows(table, {}), rows) << "bit " << bit; });
    is_reported([&] { EXPECT_EQ(scan_rows(table, point), row) << "bit " << bit; });
    if (!is_reported([&] { EXPECT_EQ(scan_batches(table, {}, columns), batches) << "bit " << bit; })) {
      ++unnoticed_by_batches;
    }
  }
  EXPECT_GT(unnoticed_by_batches, 50U) << "a scan should not touch the chunks of other columns";
}

TEST(Segment, EveryTruncationIsRefused) {
  const std::string image = small_image();
  for (size_t size = 0; size < image.size(); ++size) {
    ASSERT_THAT(error_of([&] { segment_from(image.substr(0, size)); }), HasSubstr("test.segment: damaged"))
        << size;
  }
}

TEST(Segment, VerifyFindsDamageToWhatWasAlreadyRead) {
  std::string image = small_image();
  const auto segment = Segment::from_bytes({image, nullptr}, "test.segment");
  segment->verify();
  ASSERT_FALSE(scan_rows(table_of(one_family(), {{.segment = segment}}), {}).empty());
  image[image.find("ultramarine")] = 'U';
  EXPECT_THAT(error_of([&] { segment->verify(); }), HasSubstr("test.segment: block 0 is damaged"));
}

TEST(Segment, ReadsFormatVersion1) {
  const auto segment = Segment::open(Environment::system(), ROWMILL_TEST_DATA "/segment/version-1.segment");
  segment->verify();
  const auto expected = table_of(one_family(), {{.segment = segment_from(small_image())}});
  const auto stored = table_of(one_family(), {{.segment = segment}});
  EXPECT_EQ(scan_rows(stored, {}), scan_rows(expected, {}));
  EXPECT_EQ(scan_rows(stored, {.range = KeyRange::only(key_of(6))}).size(), 3U);
}

}  // namespace
}  // namespace rowmill::storage::test
