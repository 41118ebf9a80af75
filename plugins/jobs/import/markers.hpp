#pragma once

#include <rowmill/cells.hpp>

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <tuple>

namespace rowmill::importing {

// The delete markers of one row, as HBase reads them: each hides the puts that its timestamp covers,
// whichever was written first. They point into their cells.
class Markers {
 public:
  void add(const Cell& marker) {
    const bool is_of_family =
        marker.kind == CellKind::delete_family || marker.kind == CellKind::delete_family_version;
    Hidden& hidden = hidden_[{marker.family, is_of_family ? Column() : marker.qualifier}];
    if (marker.kind == CellKind::delete_family || marker.kind == CellKind::delete_column) {
      hidden.up_to = std::max(hidden.up_to, marker.timestamp);
    } else {
      hidden.exactly.insert(marker.timestamp);
    }
  }

  bool hide(const Cell& put) const {
    return !hidden_.empty() && (hide(put, std::nullopt) || hide(put, put.qualifier));
  }

 private:
  using Column = std::optional<std::string_view>;  // nothing for the whole family

  struct Hidden {
    int64_t up_to = -1;
    std::set<int64_t> exactly;
  };

  bool hide(const Cell& put, Column column) const {
    const auto found = hidden_.find({put.family, column});
    return found != hidden_.end() &&
           (put.timestamp <= found->second.up_to || found->second.exactly.contains(put.timestamp));
  }

  std::map<std::tuple<std::string_view, Column>, Hidden> hidden_;
};

}  // namespace rowmill::importing
