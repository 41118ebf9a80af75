#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <random>

#include "actors/engine/combining_table.hpp"
#include "actors/engine/grouper.hpp"
#include "actors/engine/map_output.hpp"
#include "actors/engine/outlet.hpp"
#include "actors/engine/run_merge.hpp"
#include "kernel/base/input_files.hpp"
#include "tests/support/scratch.hpp"

namespace rowmill::engine {
namespace {

using Records = std::vector<std::pair<std::string, std::string>>;

// Keys that are prefixes of each other, end in zeros or 0xFF, and tie at every depth of the sort.
std::vector<std::string> awkward_keys(std::mt19937& random, size_t count) {
  const std::string stem(random() % 3 == 0 ? random() % 40 : 0, 's');
  std::vector<std::string> keys{stem, ""};
  while (keys.size() < count) {
    std::string key = keys[random() % keys.size()];
    if (key.size() > 80) key.resize(random() % 80);
    if (random() % 4 != 0)
      key.append(1 + random() % 12, std::string_view("\0\1a\x7F\x80\xFF", 6)[random() % 6]);
    keys.push_back(key);
  }
  keys.resize(count);
  std::ranges::shuffle(keys, random);
  return keys;
}

Batch batch_of(std::span<const Records::value_type> records, uint32_t value_width) {
  std::vector<ColumnBuilder> columns;
  columns.emplace_back();
  columns.emplace_back(value_width);
  for (const auto& [key, value] : records) {
    columns[0].add(key);
    columns[1].add(value);
  }
  return Batch::of(std::move(columns));
}

TEST(KeySorter, AgreesWithAStableSort) {
  std::mt19937 random(1);
  KeySorter sorter;
  for (const size_t count : {0, 1, 2, 7, 9, 100, 3000, 3000, 20'000, 5}) {
    const std::vector<std::string> keys = awkward_keys(random, count);
    std::vector<rowmill_bytes> views(count);
    std::ranges::transform(keys, views.begin(), [](const std::string& key) { return to_abi(key); });
    std::vector<uint32_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](uint32_t index) -> const std::string& { return keys[index]; });
    std::vector<uint32_t> ends;
    for (uint32_t place = 1; place <= count; ++place) {
      if (place == count || keys[order[place]] != keys[order[place - 1]]) ends.push_back(place);
    }

    sorter.sort(views);
    EXPECT_TRUE(std::ranges::equal(sorter.order(), order)) << count;
    EXPECT_TRUE(std::ranges::equal(sorter.group_ends(), ends)) << count;
  }
}

TEST(SliceFinder, AgreesWithABinarySearch) {
  std::mt19937 random(2);
  for (size_t round = 0; round < 60; ++round) {
    std::vector<std::string> keys = awkward_keys(random, 300);
    std::ranges::sort(keys);
    // Bounds from a narrow stretch share a prefix that other keys lack.
    const auto from = static_cast<ptrdiff_t>(random() % 200);
    std::vector<std::string> bounds;
    std::sample(keys.begin() + from, keys.begin() + from + 100, std::back_inserter(bounds), round, random);
    ColumnBuilder column;
    for (const std::string& key : keys) column.add(key);
    std::vector<uint16_t> slices(keys.size());
    SliceFinder(bounds).find(column.view(), column.rows(), slices.data());
    for (size_t row = 0; row < keys.size(); ++row) {
      ASSERT_EQ(slices[row], std::ranges::upper_bound(bounds, keys[row]) - bounds.begin()) << round;
    }
  }
}

TEST(Slicing, SharesSortedInputEvenlyAmongReducers) {
  Records records;
  for (int number = 100'000; number < 130'000; ++number) records.emplace_back(std::to_string(number), "v");
  const Batch batch = batch_of(records, 0);
  const std::vector<std::string> bounds =
      choose_slicing({sample_keys(std::array{&batch}, {}, max_slices)}, {}, 3, SIZE_MAX).bounds;
  ASSERT_EQ(bounds.size(), 2U);
  EXPECT_NEAR(std::stoi(bounds[0]), 110'000, 300);
  EXPECT_NEAR(std::stoi(bounds[1]), 120'000, 300);
  EXPECT_EQ(choose_slicing({}, {}, 3, SIZE_MAX).bounds.size(), 2U);
}

using Groups = std::vector<std::pair<const std::string, std::vector<std::string>>>;

// Lanes that are shuffled as in a worker, to reducers that keep what they are given.
class Lanes {
 public:
  Lanes(uint32_t count, size_t held_bytes) {
    for (uint32_t lane = 0; lane < count; ++lane) {
      lanes_.emplace_back(MapOutput::Settings{0, lane, held_bytes, held_bytes},
                          SpillFile(scratch_.path(), tally_));
    }
  }

  MapOutput& operator[](size_t lane) { return lanes_[lane]; }
  bool merged() const { return slicing_.merges; }
  size_t slices() const { return slicing_.reducers.size(); }

  Groups reduce(uint32_t reducers, size_t max_weight = SIZE_MAX) {
    Survey survey;
    for (const MapOutput& lane : lanes_) survey.add(lane.survey({}, reducers));
    slicing_ = choose_slicing(survey, {}, reducers, max_weight);
    const SliceFinder finder(slicing_.bounds);
    std::map<uint32_t, std::vector<Piece>> slices;
    for (MapOutput& lane : lanes_) {
      if (merged()) lane.spill_all();
      while (!lane.empty()) {
        for (Piece& piece : lane.cut_next(finder)) slices[piece.slice].push_back(std::move(piece));
      }
    }
    size_t passed = 0;
    const GroupConsumer consumer{{},
                                 [this](const rowmill_groups& groups) { keep(groups); },
                                 [&](size_t records) { passed += records; }};
    for (const auto& [slice, pieces] : slices)
      merged() ? merge(pieces, consumer) : Grouper().group(pieces, consumer);
    EXPECT_EQ(passed, survey.records);
    EXPECT_TRUE(std::filesystem::is_empty(scratch_.path()));
    return std::move(seen_);
  }

 private:
  void merge(const std::vector<Piece>& pieces, const GroupConsumer& consumer) {
    std::map<uint64_t, std::vector<Batch>> by_run;
    for (const Piece& piece : pieces) by_run[*piece.run].push_back(piece.records);
    std::vector<std::span<const Batch>> runs;
    runs.reserve(by_run.size());
    for (const auto& [run, batches] : by_run) runs.emplace_back(batches);
    merge_runs(runs, consumer, [this] { return SpillFile(scratch_.path(), tally_); });
  }

  void keep(const rowmill_groups& groups) {
    for (size_t group = 0, value = 0; group < groups.count; ++group) {
      seen_.emplace_back(view(groups.keys[group]), 0);
      for (; value < groups.ends[group]; ++value)
        seen_.back().second.emplace_back(view(groups.values[value]));
    }
  }

  test::ScratchFolder scratch_;
  Tally tally_;
  std::vector<MapOutput> lanes_;
  Slicing slicing_;
  Groups seen_;
};

TEST(Shuffle, GivesEachKeyItsValuesInTheOrderOfTheInputWhateverSpills) {
  std::mt19937 random(3);
  for (const size_t held_bytes : {SIZE_MAX, size_t{5'000'000}, size_t{700'000}, size_t{1}}) {
    std::map<std::string, std::vector<std::string>> expected;
    Lanes lanes(3, held_bytes);
    const std::vector<std::string> keys = awkward_keys(random, 2000);
    for (uint32_t split = 0; split < 40; ++split) {
      MapOutput& lane = lanes[std::min<size_t>(random() % 4, 2)];
      for (int part = 0; part < 2; ++part) {
        Records records(1 + random() % 300);
        for (auto& [key, value] : records) {
          key = keys[random() % keys.size()];
          value = std::to_string(random()) + std::string(random() % 2000, 'v');
          expected[key].push_back(value);
        }
        lane.add(split, batch_of(records, 0));
      }
    }
    EXPECT_TRUE(std::ranges::equal(lanes.reduce(2), expected)) << held_bytes;
    EXPECT_EQ(lanes.merged(), held_bytes != SIZE_MAX);
    EXPECT_EQ(lanes.slices() > 2, held_bytes == SIZE_MAX);
  }
}

TEST(Shuffle, MergesAKeyThatIsTooHeavyToSortAtOnce) {
  std::map<std::string, std::vector<std::string>> expected;
  Lanes lanes(2, SIZE_MAX);
  for (uint32_t split = 0; split < 14; ++split) {
    Records records{{"a", "first"}, {"z", "last"}};
    for (uint32_t index = 0; index < 10'000; ++index)
      records.emplace_back("x", std::to_string(split * index));
    for (const auto& [key, value] : records) expected[key].push_back(value);
    lanes[split % 2].add(split, batch_of(records, 0));
  }
  EXPECT_TRUE(std::ranges::equal(lanes.reduce(1, size_t{1} << 20), expected));
  EXPECT_TRUE(lanes.merged());
}

struct Combined {
  std::map<std::string, int32_t> totals;
  size_t records = 0;
};

Combined count_with_table(const std::vector<std::string>& keys, size_t budget_bytes) {
  Combined result;
  const auto fold = [](char* const* totals, const char* values, uint32_t count) {
    for (uint32_t index = 0; index < count; ++index) {
      if (totals[index] != nullptr)
        store(totals[index], 0, load<int32_t>(totals[index]) + load<int32_t>(values, index));
    }
  };
  CombiningTable table(sizeof(int32_t), budget_bytes, fold, [&](const Batch& batch) {
    result.records += batch.rows;
    for (uint32_t row = 0; row < batch.rows; ++row) {
      result.totals[std::string(value_at(batch.columns[0], row))] +=
          load<int32_t>(batch.columns[1].data, row);
    }
  });
  Records records;
  for (const std::string& key : keys) records.emplace_back(key, bytes_of(int32_t{1}));
  for (size_t begin = 0; begin < records.size(); begin += 1000) {
    table.add(batch_of(std::span(records).subspan(begin, std::min<size_t>(1000, records.size() - begin)),
                       sizeof(int32_t)));
  }
  table.drain();
  return result;
}

TEST(CombiningTable, TotalsAreExactWithinAnyBudget) {
  std::mt19937 random(4);
  const std::vector<std::string> keys = awkward_keys(random, 40'000);
  std::map<std::string, int32_t> expected;
  for (const std::string& key : keys) ++expected[key];

  const Combined roomy = count_with_table(keys, size_t{1} << 30);
  EXPECT_EQ(roomy.totals, expected);
  EXPECT_EQ(roomy.records, expected.size());
  const Combined cramped = count_with_table(keys, 1000);
  EXPECT_EQ(cramped.totals, expected);
  EXPECT_GT(cramped.records, expected.size());
}

TEST(CombiningTable, StillFoldsRunsWhenKeysNeverComeBack) {
  std::vector<std::string> keys;
  for (int number = 0; number < 70'000; ++number) keys.insert(keys.end(), 3, std::to_string(number));
  const Combined combined = count_with_table(keys, size_t{1} << 30);
  EXPECT_EQ(combined.totals.size(), 70'000U);
  EXPECT_TRUE(std::ranges::all_of(combined.totals, [](const auto& entry) { return entry.second == 3; }));
  EXPECT_LT(combined.records, 70'010U);
}

TEST(Outlet, HoldsItemsBackUntilCreditReturns) {
  Outlet<int> outlet(100);
  std::vector<int> sent;
  const auto send = [&](int item, size_t /*cost*/) { sent.push_back(item); };
  for (const int item : {1, 2, 3}) outlet.push(item, item == 2 ? 500 : 60);
  outlet.release(send);
  EXPECT_EQ(sent, (std::vector{1, 2}));
  outlet.grant(60);
  outlet.release(send);
  EXPECT_EQ(sent.size(), 2U);
  EXPECT_FALSE(outlet.has_room());
  outlet.grant(500);
  outlet.release(send);
  EXPECT_EQ(sent, (std::vector{1, 2, 3}));
  EXPECT_TRUE(outlet.has_room());
}

TEST(InputFiles, ExpandsFoldersAndGlobs) {
  const test::ScratchFolder scratch;
  for (const char* name :
       {"in/b.txt", "in/a.txt", "in/c.csv", "in/_SUCCESS", "in/.crc", "odd/[x]", "deep/sub/d"}) {
    scratch.write(name, "text");
  }
  const auto names = [&](const std::string& pattern) {
    std::string joined;
    for (const FoundFile& file : expand_input(scratch.path() / pattern)) {
      joined += std::filesystem::path(file.path).filename().string() + " ";
    }
    return joined;
  };
  EXPECT_EQ(names("in"), "a.txt b.txt c.csv ");
  EXPECT_EQ(names("in/*"), "a.txt b.txt c.csv ");
  EXPECT_EQ(names("in/{*.csv,[!b].txt,a*}"), "a.txt c.csv ");
  EXPECT_EQ(names("in/_SUCCESS"), "_SUCCESS ");
  EXPECT_EQ(names("odd/[x]"), "[x] ");
  EXPECT_EQ(names("deep/*"), "d ");
  EXPECT_TRUE(test::error_of([&] { names("in/*.rc"); }).starts_with("no file matches"));
  EXPECT_TRUE(test::error_of([&] { names("missing"); }).ends_with("missing: No such file or directory"));
  EXPECT_NE(test::error_of([&] { names("deep"); }).find("is a folder within an input folder"),
            std::string::npos);
}

}  // namespace
}  // namespace rowmill::engine
