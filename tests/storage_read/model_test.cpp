// Random histories of writes, attachments, rewrites and splits, read in every way and compared with a model
// that applies each write as it comes.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <ranges>

#include "storage/filter/filter.hpp"
#include "storage/memtable.hpp"
#include "storage/scan/shipping.hpp"
#include "tests/storage_read/tables.hpp"

namespace rowmill::storage::test {
namespace {

class Model {
 public:
  explicit Model(const Schema& schema) : schema_(schema) {}

  void apply(const std::string& row, const Mutation& write) {
    if (write.kind == CellKind::put) {
      const Family* family = schema_.find(write.family);
      if (family == nullptr) return;
      Versions& versions = rows_[row][{write.family, write.qualifier}];
      versions[write.timestamp] = write.value;
      if (versions.size() > family->versions) versions.erase(std::prev(versions.end()));
      return;
    }
    const bool is_exact =
        write.kind == CellKind::delete_version || write.kind == CellKind::delete_family_version;
    for (auto& [name, versions] : rows_[row]) {
      if (!write.family.empty() && name.first != write.family) continue;
      if (!is_family_marker(write.kind) && name.second != write.qualifier) continue;
      std::erase_if(versions, [&](const auto& version) {
        return is_exact ? version.first == write.timestamp : version.first <= write.timestamp;
      });
    }
  }

  std::vector<Version> scan(const ScanSpec& spec, int64_t now) const {
    std::vector<std::string> keys;
    for (const auto& [key, columns] : rows_) {
      if (spec.range.contains(key)) keys.push_back(key);
    }
    if (spec.reversed) std::ranges::reverse(keys);
    Filter filter(spec.filters);
    std::vector<Version> result;
    for (const std::string& key : keys) {
      std::vector<Cell> cells = visible(key, spec, now);
      if (cells.empty()) continue;
      const Filter::Verdict verdict = filter.apply(key, cells);
      if (verdict == Filter::Verdict::stop) break;
      if (verdict == Filter::Verdict::drop) continue;
      std::map<std::pair<std::string_view, std::string_view>, uint32_t> seen;
      for (const Cell& cell : cells) {
        if (++seen[{cell.family, cell.qualifier}] > spec.versions) continue;
        result.push_back({key, std::string(cell.family), std::string(cell.qualifier), cell.timestamp,
                          std::string(cell.value)});
      }
    }
    return result;
  }

 private:
  using Versions = std::map<int64_t, std::string, std::greater<>>;

  std::vector<Cell> visible(const std::string& key, const ScanSpec& spec, int64_t now) const {
    std::vector<Cell> cells;
    for (const auto& [name, versions] : rows_.at(key)) {
      bool is_selected = spec.columns.empty();
      for (const ColumnSelector& column : spec.columns) {
        is_selected |= column.family == name.first && column.qualifier.value_or(name.second) == name.second;
      }
      const Family& family = schema_.at(name.first);
      uint32_t rank = 0;
      for (const auto& [timestamp, value] : versions) {
        const bool is_expired = family.ttl_seconds && timestamp + int64_t{*family.ttl_seconds} * 1000 < now;
        if (++rank > family.min_versions && is_expired) continue;
        if (is_selected && timestamp >= spec.min_timestamp && timestamp < spec.max_timestamp) {
          cells.push_back({name.first, name.second, value, timestamp});
        }
      }
    }
    return cells;
  }

  const Schema& schema_;
  std::map<std::string, std::map<std::pair<std::string, std::string>, Versions>> rows_;
};

std::vector<BatchRow> as_batch_rows(const std::vector<Version>& versions,
                                    const std::vector<ColumnSelector>& columns) {
  std::vector<BatchRow> rows;
  for (const Version& version : versions) {
    if (rows.empty() || rows.back().key != version.row) {
      rows.emplace_back(BatchRow{version.row, {}}).values.resize(columns.size());
    }
    for (size_t slot = 0; slot < columns.size(); ++slot) {
      const bool matches =
          columns[slot].family == version.family && columns[slot].qualifier == version.qualifier;
      if (matches && !rows.back().values[slot]) rows.back().values[slot] = version.value;
    }
  }
  return rows;
}

template <class T>
testing::AssertionResult same_elements(const std::vector<T>& actual, const std::vector<T>& expected) {
  const auto [left, right] = std::ranges::mismatch(actual, expected);
  if (left == actual.end() && right == expected.end()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "element " << left - actual.begin() << " is "
                                     << (left == actual.end() ? "missing" : testing::PrintToString(*left))
                                     << ", not "
                                     << (right == expected.end() ? "missing"
                                                                 : testing::PrintToString(*right));
}

struct Shape {
  size_t rows = 0;
  size_t steps = 0;
  size_t long_value_bytes = 0;  // makes blocks short
};

class History {
 public:
  History(uint32_t seed, Shape shape) : random_(seed), shape_(shape), model_(table_.schema) {
    for (const char* name : {"a", "b"}) {
      Family& family = table_.schema.ensure(name);
      family.versions = 1 + below(3);
      family.min_versions = below(2) * below(family.versions + 1);
      if (below(3) == 0) family.ttl_seconds = 1;
    }
    key_padding_ = std::string(pick<size_t>({0, 0, 0, 40, 250}), 'k');
    table_.now = 1000;
    table_.regions.emplace_back();
  }

  void run() {
    attach(load());
    for (size_t step = 0; step < shape_.steps && !testing::Test::HasFailure(); ++step) {
      SCOPED_TRACE("step " + std::to_string(step));
      change();
      compare();
    }
  }

 private:
  uint32_t below(size_t limit) { return static_cast<uint32_t>(random_() % limit); }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  // Some keys are prefixes of others.
  std::string key(size_t number) const {
    return key_padding_ + key_of(number / 3) + std::string(number % 3, number % 2 == 0 ? '\0' : '\xFF');
  }
  std::string any_key() { return key(below(shape_.rows)); }
  ColumnSelector any_column() {
    return {pick({"a", "a", "a", "b", "b", "gone"}), pick({"", "few", "fixed", "text", "text", "rare"})};
  }

  std::string value_for(const std::string& qualifier) {
    if (qualifier == "few") return pick({"", "red", "ultramarine"});
    if (qualifier == "fixed") return key_of(below(1'000'000));
    return std::to_string(random_()) + std::string(qualifier == "text" ? shape_.long_value_bytes : 0, '.');
  }

  Mutation any_write(bool may_be_now) {
    const ColumnSelector column = any_column();
    const int64_t timestamp = may_be_now && below(3) == 0 ? timestamp_now : below(8);
    if (below(4) != 0) return put(column.family, *column.qualifier, timestamp, value_for(*column.qualifier));
    const CellKind kind = pick({CellKind::delete_version, CellKind::delete_column,
                                CellKind::delete_family_version, CellKind::delete_family});
    if (!is_family_marker(kind)) return {kind, column.family, *column.qualifier, timestamp, ""};
    return {kind, below(3) == 0 ? "" : column.family, "", timestamp, ""};
  }

  Writes scatter(bool may_be_now) {
    Writes writes;
    for (size_t count = 1 + below(10 + shape_.rows / 4); count > 0; --count) {
      std::vector<Mutation>& row = writes[any_key()];
      for (size_t cells = pick({1, 1, 1, 2, 3, 20}); cells > 0; --cells) row.push_back(any_write(may_be_now));
    }
    return writes;
  }

  // Like an import: a stretch of rows with the same columns.
  Writes load() {
    Writes writes;
    const size_t gaps = pick({1000, 3});
    const int64_t timestamp = pick<int64_t>({timestamp_now, below(8)});
    const size_t first = below(2) * below(shape_.rows);
    for (size_t number = first; number < shape_.rows; number += 1 + below(2)) {
      std::vector<Mutation>& row = writes[key(number)];
      for (const char* qualifier : {"few", "fixed", "text"}) {
        if (below(gaps) != 0) row.push_back(put("a", qualifier, timestamp, value_for(qualifier)));
      }
      if (row.empty() || below(20) == 0) row.push_back(put(pick({"b", "gone"}), "rare", below(8), "r"));
    }
    return writes;
  }

  void remember(const Writes& writes, int64_t default_timestamp) {
    for (const auto& [row, mutations] : writes) {
      for (Mutation write : mutations) {
        if (write.timestamp == timestamp_now) write.timestamp = default_timestamp;
        model_.apply(row, write);
      }
    }
  }

  void attach(const Writes& writes) {
    Layer layer = segment_layer(writes);
    layer.base_sequence = sequence_ + 1;
    layer.default_timestamp = below(8);
    sequence_ += layer.segment->max_sequence() + 1;
    remember(writes, layer.default_timestamp);
    for (RegionSnapshot& region : table_.regions) region.layers.push_back(layer);
  }

  // The memtable also gets writes that are too late for the snapshot, so the one before it is flushed first.
  void write(const Writes& writes) {
    const auto memtable = std::make_shared<Memtable>();
    add_to(*memtable, writes, sequence_);
    remember(writes, 0);
    for (RegionSnapshot& region : table_.regions) {
      for (size_t layer = region.layers.size(); layer > 0; --layer) {
        if (region.layers[layer - 1].memtable) merge(region, layer - 1, layer);
      }
      region.layers.push_back({.memtable = memtable});
      region.sequence = sequence_;
    }
    add_to(*memtable, scatter(false), sequence_);
  }

  void merge(RegionSnapshot& region, size_t begin, size_t end) {
    const auto at = [&](size_t index) { return region.layers.begin() + static_cast<ptrdiff_t>(index); };
    const std::optional<Layer> merged = rewritten(
        {.source = {.range = region.range, .layers = {at(begin), at(end)}, .sequence = region.sequence},
         .includes_oldest = begin == 0,
         .schema = below(5) == 0 ? nullptr : &table_.schema,
         .now = table_.now});
    region.layers.erase(at(begin), at(end));
    if (merged) region.layers.insert(at(begin), *merged);
  }

  void split() {
    const std::string cut = any_key();
    const auto region = std::ranges::find_if(
        table_.regions, [&](const RegionSnapshot& one) { return one.range.contains(cut); });
    if (region->range.start == cut) return;
    RegionSnapshot lower = *region;
    lower.range.stop = region->range.start = cut;
    table_.regions.insert(region, lower);
  }

  void change() {
    RegionSnapshot& region = table_.regions[below(table_.regions.size())];
    const uint32_t action = below(12);
    if (action < 4) return write(scatter(false));
    if (action < 6) return attach(scatter(true));
    if (action == 6) return attach(load());
    if (action == 7 && table_.regions.size() < 3) return split();
    table_.now += below(2);
    if (region.layers.empty()) return;
    const size_t begin = below(region.layers.size());
    merge(region, begin, begin + 1 + below(region.layers.size() - begin));
  }

  ScanSpec any_scan() {
    ScanSpec scan{.versions = 1 + below(3)};
    if (below(3) == 0) scan.range.start = any_key();
    if (below(3) == 0) scan.range.stop = any_key();
    for (size_t count = below(2) * below(4); count > 0; --count) {
      scan.columns.push_back(any_column());
      if (below(4) == 0) scan.columns.back().qualifier.reset();
    }
    if (below(5) == 0) scan.min_timestamp = below(4);
    if (below(5) == 0) scan.max_timestamp = 4 + below(5);
    if (below(3) == 0) {
      scan.filters = {
          pick({"RowFilter(!=, 'substring:2')", "RowFilter(=, 'regexstring:[05]$')",
                "RowFilter(>=, 'binary:10000002')", "ValueFilter(>, 'binary:2')", "PageFilter(7)"})};
    }
    return scan;
  }

  void compare() {
    const auto table = std::make_shared<const TableSnapshot>(table_);
    ScanSpec scan = any_scan();
    std::vector<ColumnSelector> columns(below(4));
    std::ranges::generate(columns, [this] { return any_column(); });

    const std::vector<Version> expected = model_.scan(scan, table_.now);
    const std::vector<BatchRow> expected_rows = as_batch_rows(expected, columns);
    ASSERT_TRUE(same_elements(scan_rows(table, scan), expected));
    ASSERT_TRUE(same_elements(scan_batches(table, scan, columns), expected_rows));
    if (!Filter(scan.filters).depends_on_earlier_rows()) {
      ASSERT_TRUE(same_elements(scan_in_pieces(scan, columns), expected_rows));
    }
    scan.reversed = true;
    ASSERT_TRUE(same_elements(scan_rows(table, scan), model_.scan(scan, table_.now)));
    scan.reversed = false;
    for (int count = 0; count < 3; ++count) {
      scan.range = KeyRange::only(any_key());
      const std::vector<Version> row = model_.scan(scan, table_.now);
      ASSERT_TRUE(same_elements(scan_rows(table, scan), row));
      ASSERT_TRUE(same_elements(scan_batches(table, scan, columns), as_batch_rows(row, columns)));
    }
  }

  // As a job does. The segments have no files, so only the memtables are shipped.
  std::vector<BatchRow> scan_in_pieces(const ScanSpec& scan, const std::vector<ColumnSelector>& columns) {
    TableSnapshot unflushed = table_;
    for (RegionSnapshot& region : unflushed.regions) {
      for (Layer& layer : region.layers) {
        if (!layer.memtable) continue;
        const TableSnapshot alone{table_.schema, table_.now, {{0, region.range, {layer}, region.sequence}}};
        const auto opened = open_shipped(Environment::system(), ship(alone, scan.range));
        const bool has_rows = !opened->regions.empty() && !opened->regions.front().layers.empty();
        layer = has_rows ? opened->regions.front().layers.front()
                         : Layer{.memtable = std::make_shared<Memtable>()};
      }
    }
    BatchScanner scanner(std::make_shared<const TableSnapshot>(unflushed), scan, columns);
    std::vector<BatchRow> rows;
    for (const KeyRange& piece : cut_range(below(2) == 0 ? table_ : unflushed, scan.range, 1 + below(8))) {
      scanner.seek(piece);
      std::ranges::move(drain(scanner), std::back_inserter(rows));
    }
    return rows;
  }

  std::mt19937 random_;
  Shape shape_;
  TableSnapshot table_;
  Model model_;
  std::string key_padding_;
  uint64_t sequence_ = 0;
};

// --gtest_shuffle with --gtest_repeat tries further seeds.
void run_histories(uint32_t count, Shape shape) {
  const auto round =
      static_cast<uint32_t>(GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0);
  for (uint32_t seed = round * count; seed < (round + 1) * count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    History(seed, shape).run();
  }
}

TEST(Model, FewRowsWithLongHistories) { run_histories(60, {.rows = 4, .steps = 25}); }
TEST(Model, DenseColumns) { run_histories(50, {.rows = 120, .steps = 12}); }
TEST(Model, ManyBlocks) { run_histories(6, {.rows = 300, .steps = 8, .long_value_bytes = 25'000}); }

}  // namespace
}  // namespace rowmill::storage::test
