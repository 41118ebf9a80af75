#pragma once

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

#include "storage/cell.hpp"

namespace rowmill::storage {

// The columns that a read wants.
class ColumnChoice {
 public:
  // No selectors: every column.
  explicit ColumnChoice(std::vector<ColumnSelector> selectors = {}) : selectors_(std::move(selectors)) {
    std::ranges::sort(selectors_, {}, [](const ColumnSelector& column) { return column.fields(); });
    const auto repeats =
        std::ranges::unique(selectors_, [](const auto& kept, const auto& next) { return kept == next; });
    selectors_.erase(repeats.begin(), repeats.end());
  }

  bool is_everything() const { return selectors_.empty(); }
  // In order, a whole family before its columns.
  std::span<const ColumnSelector> selectors() const { return selectors_; }

  bool touches(std::string_view family) const { return is_everything() || first_of(family) != nullptr; }

  bool includes(const ColumnName& name) const {
    if (is_everything()) return true;
    const ColumnSelector* first = first_of(name.family);
    if (first == nullptr) return false;
    if (!first->qualifier) return true;
    const ColumnSelector* end = selectors_.data() + selectors_.size();
    const ColumnSelector* found = std::partition_point(first, end, [&](const ColumnSelector& column) {
      return same_bytes(column.family, name.family) && compare_bytes(*column.qualifier, name.qualifier) < 0;
    });
    return found != end && same_bytes(found->family, name.family) &&
           same_bytes(*found->qualifier, name.qualifier);
  }

  // Whether a cell is in a chosen column or may delete what is.
  bool is_affected_by(const Cell& cell) const {
    if (is_family_marker(cell.kind)) return cell.family.empty() || touches(cell.family);
    return includes({cell.family, cell.qualifier});
  }

 private:
  const ColumnSelector* first_of(std::string_view family) const {
    const auto found = std::ranges::partition_point(
        selectors_, [&](const ColumnSelector& column) { return compare_bytes(column.family, family) < 0; });
    return found != selectors_.end() && same_bytes(found->family, family) ? &*found : nullptr;
  }

  std::vector<ColumnSelector> selectors_;
};

}  // namespace rowmill::storage
