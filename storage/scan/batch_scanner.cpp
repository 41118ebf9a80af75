// Each batch has a base: the block, of whichever layer, that has the most rows just ahead. Its rows go out as
// they are stored. Only the rows that other layers have, and those that it holds loosely, are replayed.
#include "storage/scan/batch_scanner.hpp"

#include <algorithm>

#include "storage/scan/batch_draft.hpp"
#include "storage/scan/layer_merge.hpp"
#include "storage/scan/scan_rules.hpp"

namespace rowmill::storage {
namespace {

// A base is given up once it has had this many patches and this many for each of its own rows.
constexpr uint32_t patches_before_doubt = 1024;
constexpr uint32_t max_patches_per_base_row = 4;

// One of the batch's columns that the spec selects.
struct WantedColumn : ColumnName {
  size_t slot = 0;
};

// One try at finding a row's values, or at least that it is live.
struct Reading {
  ColumnChoice choice;
  size_t columns_that_count = 0;
  std::vector<std::string_view> families;  // those of the schema that `choice` touches, in order

  Reading(ColumnChoice chosen, size_t columns, const Schema& schema)
      : choice(std::move(chosen)), columns_that_count(columns) {
    for (const Family& family : schema.families) {
      if (choice.touches(family.name)) families.emplace_back(family.name);
    }
  }
};

}  // namespace

class BatchScanner::State {
 public:
  State(std::shared_ptr<const TableSnapshot> snapshot, const ScanSpec& scan,
        std::vector<ColumnSelector> columns)
      : snapshot_(std::move(snapshot)),
        filters_(scan.filters),
        rules_(*snapshot_, scan),
        columns_(std::move(columns)),
        values_(columns_.size()),
        draft_(columns_.size()) {
    std::vector<ColumnSelector> selected;
    for (size_t slot = 0; slot < columns_.size(); ++slot) {
      const ColumnName name{columns_[slot].family, columns_[slot].qualifier.value()};
      if (!is_selected(name)) continue;
      wanted_.push_back({name, slot});
      selected.push_back(columns_[slot]);
    }
    std::ranges::sort(wanted_,
                      [](const auto& left, const auto& right) { return compare_columns(left, right) < 0; });
    const ColumnChoice wanted(std::move(selected));
    if (!wanted_.empty()) readings_.emplace_back(wanted, wanted.selectors().size(), snapshot_->schema);
    if (wanted_.empty() || !std::ranges::equal(wanted.selectors(), rules_.choice.selectors())) {
      readings_.emplace_back(rules_.choice, 1, snapshot_->schema);
    }
    for (const Family& family : snapshot_->schema.families) {
      if (!rules_.choice.touches(family.name)) continue;
      oldest_unexpired_ = std::max(oldest_unexpired_, oldest_unexpired(family, snapshot_->now));
    }
    filters_each_row_ =
        rules_.filter && (!rules_.filter->decides_by_key() || rules_.filter->depends_on_earlier_rows());
    start({});
  }

  void seek(const KeyRange& range) {
    if (rules_.filter && rules_.filter->depends_on_earlier_rows()) rules_.filter.emplace(filters_);
    start(range);
  }

  std::optional<Batch> next() {
    while (true) {
      while (merge_.waiting().empty()) {
        if (regions_.empty()) return std::nullopt;
        merge_.open(regions_.front(), range_);
        regions_ = regions_.subspan(1);
      }
      LayerCursor* base = filters_each_row_ ? nullptr : choose_base();
      base != nullptr ? draft_on(*base) : draft_without_base();
      Filter* key_filter = rules_.filter && !filters_each_row_ ? &*rules_.filter : nullptr;
      if (auto batch = draft_.finish(base != nullptr ? &base_ : nullptr, key_filter)) return batch;
    }
  }

 private:
  void start(const KeyRange& range) {
    range_ = rules_.range.intersect(range);
    regions_ = regions_in(*snapshot_, range_);
    merge_.close();
  }

  bool is_selected(const ColumnName& name) const {
    return rules_.choice.includes(name) && snapshot_->schema.find(name.family) != nullptr;
  }

  // Whether neither the time range nor a TTL hides a cell of the cursor's block.
  bool is_all_in_time(const LayerCursor& cursor) const {
    const auto shows = [&](int64_t timestamp) {
      return timestamp >= oldest_unexpired_ && rules_.in_time_range(timestamp);
    };
    const BlockInfo& info = cursor.info();
    if ((info.flags & block_has_default_timestamps) != 0 && !shows(cursor.layer().default_timestamp))
      return false;
    return info.min_timestamp > info.max_timestamp ||
           (shows(info.min_timestamp) && shows(info.max_timestamp));
  }

  // The cursor with the most rows up to where the first of the current blocks ends.
  LayerCursor* choose_base() {
    std::optional<std::string_view> horizon;
    for (const LayerCursor* cursor : merge_.waiting()) {
      if (!cursor->layer().segment) continue;
      horizon = std::min(cursor->info().last_row, horizon.value_or(cursor->info().last_row));
    }
    LayerCursor* best = nullptr;
    uint32_t most_rows = 0;
    for (LayerCursor* cursor : merge_.waiting()) {
      if (!cursor->layer().segment || cursor->key() > *horizon || !is_all_in_time(*cursor)) continue;
      const bool ends_there = cursor->info().last_row == *horizon;
      const uint32_t end = ends_there ? cursor->end_row() : cursor->block().keys().find(*horizon).row + 1;
      const uint32_t rows = std::min(end, cursor->end_row()) - cursor->row();
      if (rows > most_rows) {
        best = cursor;
        most_rows = rows;
      }
    }
    return best;
  }

  void draft_without_base() {
    while (!merge_.waiting().empty() && !draft_.is_full()) {
      merge_.enter_row();
      if (filters_each_row_) {
        merge_.read(rules_.choice, cells_);
        const Filter::Verdict verdict = rules_.select_and_filter(merge_.key(), cells_);
        if (verdict == Filter::Verdict::keep) add_patch(0, merge_.key());
        if (verdict == Filter::Verdict::stop) {
          regions_ = {};
          merge_.close();
        }
      } else if (resolve(nullptr)) {
        add_patch(0, merge_.key());
      }
      merge_.leave_row();
      if (!filters_each_row_ && starts_usable_block()) return;
    }
  }

  bool starts_usable_block() const {
    if (merge_.waiting().empty()) return false;
    const LayerCursor& next = *merge_.waiting().front();
    return next.layer().segment && next.row() == 0 && is_all_in_time(next);
  }

  void draft_on(LayerCursor& base) {
    merge_.withdraw(base);
    describe_base(base);
    const uint32_t end = base.end_row();
    uint32_t row = base.row();
    uint32_t loose = next_loose_row(row, end);
    std::optional<KeyChunk::Position> other = place_next_row(base, row);
    while (!draft_.is_full() && !is_poor_base(row - base_.begin)) {
      if (other && other->row <= loose) {
        merge_.enter_row();
        row = patch(base, *other, merge_.key());
        merge_.leave_row();
        other = place_next_row(base, row);
      } else if (loose < end) {
        base.skip_to(loose);
        row = patch(base, {loose, true}, base.key());
      } else {
        row = end;
        break;
      }
      if (loose < row) loose = next_loose_row(row, end);
    }
    base_.end = row;
    if (base.skip_to(row)) merge_.put_back(base);
  }

  bool is_poor_base(uint32_t rows_taken) const {
    return draft_.patches() > patches_before_doubt + max_patches_per_base_row * rows_taken;
  }

  void describe_base(LayerCursor& base) {
    const Block& block = base.block();
    base_.segment = base.layer().segment;
    base_.block = &block;
    base_.begin = base.row();
    const bool has_defaults = (base.info().flags & block_has_default_timestamps) != 0;
    base_max_timestamp_ =
        std::max(base.info().max_timestamp, has_defaults ? base.layer().default_timestamp : 0);
    base_.columns.assign(columns_.size(), nullptr);
    // In a plain block, a column is either dense or loose.
    loose_cells_matter_ = (base.info().flags & block_is_plain) == 0;
    for (const WantedColumn& column : wanted_) {
      base_.columns[column.slot] = block.find_dense(column);
      loose_cells_matter_ |= base_.columns[column.slot] == nullptr;
    }
    base_.live.clear();
    const auto makes_all_live = [&](const DenseColumn& column) {
      return column.present.is_full() && is_selected(column);
    };
    if (std::ranges::any_of(block.dense(), makes_all_live)) return;
    base_.live.resize((base.info().rows + 7) / 8);
    for (const DenseColumn& column : block.dense()) {
      if (!is_selected(column)) continue;
      const uint8_t* present = column.present.bits();
      for (uint8_t& bits : base_.live) bits |= *present++;
    }
  }

  // The first base row whose loose cells may give it a value, take one away or make it live.
  uint32_t next_loose_row(uint32_t row, uint32_t end) const {
    if (!base_.block->has_loose() || (!loose_cells_matter_ && base_.live.empty())) return end;
    for (; row < end; ++row) {
      if (!loose_cells_matter_ && is_present({.present = base_.live.data()}, row)) continue;
      if (const auto [first, last] = base_.block->loose_range(row); first != last) break;
    }
    return row;
  }

  // Where the other layers' next row belongs among the base's, unless that is after its block.
  std::optional<KeyChunk::Position> place_next_row(const LayerCursor& base, uint32_t from) const {
    if (merge_.waiting().empty()) return std::nullopt;
    const std::string_view key = merge_.waiting().front()->key();
    if (compare_bytes(key, base.info().last_row) > 0) return std::nullopt;
    const KeyChunk::Position position = base_.block->keys().find_from(from, key);
    if (position.row < from || position.row + (position.found ? 1 : 0) > base.end_row()) [[unlikely]] {
      merge_.verify_segments();
      throw Error(ErrorCode::damaged,
                  base_.segment->path().string() + ": damaged: a search of its keys went astray");
    }
    return position;
  }

  // Puts the merge's current row in place of the base's, or between two. Returns the base's next row.
  uint32_t patch(LayerCursor& base, KeyChunk::Position position, std::string_view key) {
    if (position.found) {
      base.point_at(position.row);
      draft_.drop_base_row(position.row);
    }
    if (resolve(position.found ? &base : nullptr)) add_patch(position.row, key);
    return position.row + (position.found ? 1 : 0);
  }

  // Fills cells_ and returns whether the row is live. Columns that the batch lacks are read only if need be.
  bool resolve(LayerCursor* base) {
    return std::ranges::any_of(readings_, [&](const Reading& reading) { return shows_any(reading, base); });
  }

  // Versions with lesser timestamps never displace those with greater ones. So the base's cells need not be
  // read if newer layers delete them all, or have a version at least as new of each column that counts.
  bool shows_any(const Reading& reading, LayerCursor* base) {
    if (base == nullptr || merge_.is_newer_than(*base)) {
      merge_.read(reading.choice, cells_);
      const bool stands_alone = base == nullptr || deletes_base(reading.families);
      rules_.select_versions(cells_);
      if (stands_alone || outdates_base(reading.columns_that_count)) return !cells_.empty();
    }
    merge_.read_with(*base, reading.choice, cells_);
    rules_.select_versions(cells_);
    return !cells_.empty();
  }

  // Whether cells_, as they were written, have a marker that reaches the base's cells in each of `families`.
  bool deletes_base(std::span<const std::string_view> families) const {
    size_t deleted = 0;
    for (const Cell& cell : cells_) {
      if (cell.kind != CellKind::delete_family || cell.timestamp < base_max_timestamp_) continue;
      if (cell.family.empty()) return true;
      if (deleted < families.size() && same_bytes(cell.family, families[deleted])) ++deleted;
    }
    return deleted == families.size();
  }

  // Whether cells_, as they were selected, are versions of `columns` or more columns that outdate the base's.
  bool outdates_base(size_t columns) const {
    if (cells_.size() < columns) return false;
    if (std::ranges::any_of(cells_,
                            [this](const Cell& cell) { return cell.timestamp < base_max_timestamp_; })) {
      return false;
    }
    return std::ranges::adjacent_find(cells_, same_column<Cell, Cell>) == cells_.end();
  }

  void add_patch(uint32_t position, std::string_view key) {
    auto cell = cells_.begin();
    for (const WantedColumn& column : wanted_) {
      int order = 1;
      while (cell != cells_.end() && (order = compare_columns(*cell, column)) < 0) ++cell;
      values_[column.slot] = order == 0 ? std::optional(cell->value) : std::nullopt;
    }
    draft_.add_patch(position, key, values_);
  }

  std::shared_ptr<const TableSnapshot> snapshot_;
  std::vector<std::string> filters_;
  ScanRules rules_;
  std::vector<ColumnSelector> columns_;
  std::vector<WantedColumn> wanted_;      // ordered by name
  std::vector<Reading> readings_;         // the wanted columns, then all that are selected
  int64_t oldest_unexpired_ = INT64_MIN;  // in every selected family
  bool filters_each_row_ = false;         // rather than a batch's keys at once

  KeyRange range_;
  std::span<const RegionSnapshot> regions_;  // those not yet reached
  LayerMerge merge_;
  BaseRows base_;
  int64_t base_max_timestamp_ = 0;
  bool loose_cells_matter_ = false;  // in every row of the base
  std::vector<Cell> cells_;
  std::vector<std::optional<std::string_view>> values_;
  BatchDraft draft_;
};

BatchScanner::BatchScanner(std::shared_ptr<const TableSnapshot> snapshot, const ScanSpec& scan,
                           std::vector<ColumnSelector> columns)
    : state_(std::make_unique<State>(std::move(snapshot), scan, std::move(columns))) {}
BatchScanner::BatchScanner(BatchScanner&&) noexcept = default;
BatchScanner::~BatchScanner() = default;

void BatchScanner::seek(const KeyRange& range) { state_->seek(range); }
std::optional<Batch> BatchScanner::next() { return state_->next(); }

}  // namespace rowmill::storage
