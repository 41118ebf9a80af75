#include "storage/scan/row_scanner.hpp"

#include <vector>

#include "storage/scan/layer_merge.hpp"
#include "storage/scan/scan_rules.hpp"

namespace rowmill::storage {

void limit_versions(std::vector<Cell>& cells, uint32_t versions) {
  if (cells.size() <= versions) return;
  size_t kept = versions;
  for (const Cell& cell : std::span(cells).subspan(versions)) {
    if (!same_column(cell, cells[kept - versions])) cells[kept++] = cell;
  }
  cells.resize(kept);
}

class RowScanner::State {
 public:
  State(std::shared_ptr<const TableSnapshot> snapshot, const ScanSpec& scan)
      : snapshot_(std::move(snapshot)),
        rules_(*snapshot_, scan),
        versions_(scan.versions),
        reversed_(scan.reversed),
        regions_(regions_in(*snapshot_, rules_.range)) {
    constexpr size_t usual_cells = 16;
    cells_.reserve(usual_cells);
  }

  bool next() {
    while (next_stored_row()) {
      merge_.read(rules_.choice, cells_);
      const Filter::Verdict verdict = rules_.select_and_filter(merge_.key(), cells_);
      if (verdict == Filter::Verdict::keep) {
        limit_versions(cells_, versions_);
        return true;
      }
      if (verdict == Filter::Verdict::stop) {
        regions_ = {};
        merge_.close();
      }
    }
    return false;
  }

  std::string_view row() const { return merge_.key(); }
  std::span<const Cell> cells() const { return cells_; }

 private:
  bool next_stored_row() {
    while (!merge_.next()) {
      if (regions_.empty()) return false;
      merge_.open(reversed_ ? regions_.back() : regions_.front(), rules_.range, reversed_);
      regions_ = reversed_ ? regions_.first(regions_.size() - 1) : regions_.subspan(1);
    }
    return true;
  }

  std::shared_ptr<const TableSnapshot> snapshot_;
  ScanRules rules_;
  uint32_t versions_;
  bool reversed_;
  std::span<const RegionSnapshot> regions_;  // those not yet reached
  LayerMerge merge_;
  std::vector<Cell> cells_;
};

RowScanner::RowScanner(std::shared_ptr<const TableSnapshot> snapshot, const ScanSpec& scan)
    : state_(std::make_unique<State>(std::move(snapshot), scan)) {}
RowScanner::RowScanner(RowScanner&&) noexcept = default;
RowScanner::~RowScanner() = default;

bool RowScanner::next() { return state_->next(); }
std::string_view RowScanner::row() const { return state_->row(); }
std::span<const Cell> RowScanner::cells() const { return state_->cells(); }

}  // namespace rowmill::storage
