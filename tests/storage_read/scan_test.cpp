#include <gmock/gmock.h>

#include "kernel/base/pack.hpp"
#include "storage/memtable.hpp"
#include "storage/scan/row_scanner.hpp"
#include "storage/scan/shipping.hpp"
#include "tests/storage_read/tables.hpp"
#include "tests/support/scratch.hpp"

namespace rowmill::storage::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Schema schema_of(Family family = {}) {
  family.name = "f";
  return {{std::move(family)}};
}

Mutation put_at(int64_t timestamp) { return put("f", "q", timestamp, std::to_string(timestamp)); }
Mutation delete_at(int64_t timestamp) { return {CellKind::delete_version, "f", "q", timestamp, ""}; }
Layer row_layer(std::vector<Mutation> writes) { return segment_layer({{"row", std::move(writes)}}); }

std::vector<std::string> values_of(const Schema& schema, std::vector<Layer> layers, int64_t now = 0) {
  std::vector<std::string> values;
  for (const Version& version :
       scan_rows(table_of(schema, std::move(layers), now), {.versions = UINT32_MAX})) {
    values.push_back(version.value);
  }
  return values;
}

Writes numbered_rows(size_t rows) {
  Writes writes;
  for (size_t row = 0; row < rows; ++row) writes[key_of(row)] = {put("f", "q", 1, key_of(row))};
  return writes;
}

TEST(WriteOrder, AMarkerHidesOnlyEarlierPuts) {
  const Mutation marker{CellKind::delete_family, "f", "", 9, ""};
  EXPECT_THAT(values_of(schema_of({.versions = 3}), {row_layer({put_at(2), marker, put_at(1)})}),
              ElementsAre("1"));
}

TEST(WriteOrder, ADisplacedVersionStaysGoneAfterAPartialRewrite) {
  const Schema schema = schema_of();
  const Layer newer =
      *rewritten({.source = {.layers = {row_layer({put_at(2), delete_at(2)})}}, .schema = &schema});
  EXPECT_THAT(values_of(schema, {row_layer({put_at(1)}), newer}), IsEmpty());
}

TEST(WriteOrder, CompactionKeepsWhatMinVersionsCanBringBack) {
  const Schema schema = schema_of({.versions = 2, .min_versions = 1, .ttl_seconds = 1});
  const Layer compacted = *rewritten({.source = {.layers = {row_layer({put_at(5), put_at(9000)})}},
                                      .includes_oldest = true,
                                      .schema = &schema,
                                      .now = 9000});
  EXPECT_THAT(values_of(schema, {compacted}, 9000), ElementsAre("9000"));
  EXPECT_THAT(values_of(schema, {compacted, row_layer({delete_at(9000)})}, 9000), ElementsAre("5"));
}

TEST(WriteOrder, TheDefaultTimestampCompetesWithExplicitOnes) {
  Layer layer = row_layer({put("f", "q", timestamp_now, "default"), put_at(7)});
  for (const auto& [default_timestamp, winner] : {std::pair(6, "7"), {7, "7"}, {8, "default"}}) {
    layer.default_timestamp = default_timestamp;
    EXPECT_THAT(values_of(schema_of(), {layer}), ElementsAre(winner));
  }
}

TEST(Rewrite, KeepsOnlyWhatCanMatter) {
  const Schema schema = schema_of({.ttl_seconds = 1});
  Rewrite job{.source = {.layers = {row_layer({put_at(1), put_at(3)}), row_layer({put_at(2)})}},
              .schema = &schema};
  const Layer partial = *rewritten(job);
  EXPECT_EQ(partial.segment->blocks_in({}).front().flags, block_is_plain);
  EXPECT_THAT(values_of(schema_of({.versions = 9}), {partial}), ElementsAre("3"));

  job.includes_oldest = true;
  job.now = 1003;
  EXPECT_TRUE(rewritten(job));
  job.now = 1004;
  EXPECT_FALSE(rewritten(job));
  job.schema = nullptr;
  EXPECT_THAT(values_of(schema_of({.versions = 9}), {*rewritten(job)}), ElementsAre("3", "2", "1"));
}

TEST(Rewrite, ReportsProgressUpToItsInput) {
  Writes writes;
  for (size_t row = 0; row < 40; ++row)
    writes[key_of(row)] = {put("f", "q", 1, key_of(row) + std::string(100'000, '.'))};
  const Layer layer = segment_layer(writes);
  std::vector<uint64_t> reports;
  rewritten({.source = {.layers = {layer}}, .progress = [&](uint64_t bytes) { reports.push_back(bytes); }});
  ASSERT_GE(reports.size(), 3U);
  EXPECT_TRUE(std::ranges::is_sorted(reports));
  EXPECT_EQ(reports.back(), layer.segment->file_bytes());
}

TEST(Shapes, AHugeRowIsSearchedByColumn) {
  constexpr size_t qualifiers = 50'000;
  std::vector<Mutation> cells;
  cells.reserve(qualifiers);
  for (size_t number = 0; number < qualifiers; ++number)
    cells.push_back(put("f", key_of(number), 1, key_of(number)));
  const Layer layer = row_layer(std::move(cells));
  EXPECT_LT(layer.segment->file_bytes(), qualifiers * 21);
  const auto table =
      table_of(schema_of(), {layer, row_layer({{CellKind::delete_column, "f", key_of(1), 1, ""}})});
  EXPECT_EQ(scan_rows(table, {}).size(), qualifiers - 1);
  // Were each of these to read the whole row, the test would take minutes.
  for (size_t number = 2; number < qualifiers; number += 5) {
    const auto found = scan_rows(table, {.columns = {{"f", key_of(number)}, {"f", key_of(1)}}});
    ASSERT_THAT(found, ElementsAre(Version{"row", "f", key_of(number), 1, key_of(number)}));
  }
}

TEST(Shapes, EachRowHasItsOwnQualifier) {
  constexpr size_t rows = 20'000;
  Writes writes;
  for (size_t row = 0; row < rows; ++row) writes[key_of(row)] = {put("f", key_of(row), 1, "v")};
  const Layer layer = segment_layer(writes);
  EXPECT_LT(layer.segment->file_bytes(), rows * 20);
  const std::vector<ColumnSelector> columns = {{"f", key_of(17'000)}};
  const auto table = table_of(schema_of(), {layer});
  EXPECT_EQ(scan_batches(table, {}, columns).size(), rows);
  EXPECT_THAT(scan_batches(table, {.columns = columns}, columns),
              ElementsAre(BatchRow{key_of(17'000), {"v"}}));
}

TEST(Shapes, ManyVersionsColumnsAndMarkersInOneRow) {
  constexpr int64_t count = 10'000;
  std::vector<Mutation> writes;
  for (int64_t timestamp = count; timestamp > 0; --timestamp) {
    writes.push_back(put_at(timestamp));
    writes.push_back(put("f", key_of(static_cast<size_t>(timestamp)), timestamp, "other"));
    if (timestamp % 2 == 0) writes.push_back({CellKind::delete_family_version, "f", "", timestamp, ""});
    writes.push_back({CellKind::delete_family, "f", "", timestamp - 1, ""});
  }
  const auto values = values_of(schema_of({.versions = UINT32_MAX}), {row_layer(std::move(writes))});
  ASSERT_EQ(values.size(), size_t{count});
  EXPECT_EQ(values[count / 2], std::to_string(count - 1));
  EXPECT_EQ(values.back(), "1");
}

TEST(Shapes, AScanTouchesOnlyTheRegionsThatItReaches) {
  const Layer sound = segment_layer(numbered_rows(1000));
  std::string image = segment_image(numbered_rows(1000));
  image[image.size() / 2] ^= 1;
  auto table = std::make_shared<TableSnapshot>(TableSnapshot{schema_of(), 0, {}});
  const Layer damaged{.segment = segment_from(image)};
  for (size_t row = 0; row < 1000; ++row) {
    table->regions.push_back(
        {.range = {key_of(row), key_of(row + 1)}, .layers = {row == 500 ? sound : damaged}});
  }
  RowScanner scanner(table, {.range = {key_of(500), ""}});
  ASSERT_TRUE(scanner.next());
  EXPECT_EQ(scanner.row(), key_of(500));
  EXPECT_THROW(scanner.next(), Error);
}

TEST(Batches, PointIntoTheSegmentAndOutliveIt) {
  const auto image = std::make_shared<const std::string>(segment_image(numbered_rows(100)));
  const Layer deletes = segment_layer({{key_of(7), {{CellKind::delete_family, "", "", 1, ""}}}});
  const auto table = [&] {
    return table_of(schema_of({.ttl_seconds = 1}),
                    {{.segment = Segment::from_bytes({*image, image}, "base")}, deletes});
  };
  const Batch batch = *BatchScanner(table(), {.max_timestamp = 5}, {{"f", "q"}}).next();
  EXPECT_EQ(batch.rows, 100U);
  EXPECT_EQ(batch.selected(), 99U);
  EXPECT_TRUE(batch.columns[0].data > image->data() && batch.columns[0].data < image->data() + image->size());
  EXPECT_EQ(value_at(batch.keys(), 99), key_of(99));
}

TEST(Batches, FullBlocksTakeAsManyPatches) {
  Writes even;
  Writes odd;
  std::vector<BatchRow> expected;
  for (size_t row = 0; row < 2 * max_block_rows + 100; ++row) {
    const std::string value = std::to_string(row % 400);
    (row % 2 == 0 ? even : odd)[key_of(row)] = {put("f", "q", 1, value)};
    expected.push_back({key_of(row), {value}});
  }
  EXPECT_TRUE(scan_batches(table_of(schema_of(), {segment_layer(even), segment_layer(odd)}), {},
                           {{"f", "q"}}) == expected);
}

TEST(Shipping, CarriesFilesByNameAndUnflushedRowsWhole) {
  const rowmill::test::ScratchFolder folder;
  const auto path =
      folder.write("one.segment", segment_image({{"a", {put_at(timestamp_now)}}, {"z", {put_at(1)}}}));
  const Layer file{.segment = Segment::open(Environment::system(), path), .default_timestamp = 44};
  const auto memtable = std::make_shared<Memtable>();
  uint64_t sequence = 0;
  add_to(*memtable, {{"b", {put_at(2)}}, {"c", {put_at(3)}}}, sequence);
  const auto table = std::make_shared<const TableSnapshot>(TableSnapshot{
      schema_of(), 0, {{1, {"", "m"}, {file, {.memtable = memtable}}, 1}, {2, {"m", ""}, {file}, 0}}});

  const auto opened =
      open_shipped(Environment::system(), from_packed<ShippedSnapshot>(to_packed(ship(*table, {})).view()));
  EXPECT_EQ(scan_rows(opened, {}).size(), 3U);
  EXPECT_EQ(scan_rows(opened, {}), scan_rows(table, {}));
  EXPECT_EQ(opened->regions[0].layers[0].segment, opened->regions[1].layers[0].segment);
  EXPECT_EQ(scan_rows(open_shipped(Environment::system(), ship(*table, {"b", "c"})), {}).size(), 1U);
}

TEST(Shipping, CutsEvenPieces) {
  const auto memtable = std::make_shared<Memtable>();
  uint64_t sequence = 0;
  add_to(*memtable, numbered_rows(1000), sequence);
  for (const Layer& layer : {segment_layer(numbered_rows(1000)), Layer{.memtable = memtable}}) {
    const auto table = table_of(schema_of(), {layer});
    const std::vector<KeyRange> pieces = cut_range(*table, {key_of(200), ""}, 8);
    ASSERT_EQ(pieces.size(), 8U);
    for (const KeyRange& piece : pieces)
      EXPECT_NEAR(static_cast<double>(scan_rows(table, {.range = piece}).size()), 100, 13);
    EXPECT_EQ(cut_range(*table, {key_of(997), ""}, 8).size(), 3U);
    EXPECT_THAT(cut_range(*table, {"z", ""}, 8), IsEmpty());
  }
}

}  // namespace
}  // namespace rowmill::storage::test
