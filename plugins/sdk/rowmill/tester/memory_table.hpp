#pragma once

#include <rowmill/cells.hpp>
#include <rowmill/place.hpp>
#include <rowmill/types.hpp>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rowmill {

namespace detail {

// F, or F:Q.
struct ColumnChoice {
  explicit ColumnChoice(std::string_view name) : family(name.substr(0, name.find(':'))) {
    if (family.size() < name.size()) qualifier = name.substr(family.size() + 1);
    if (family.empty()) throw Error(ErrorCode::invalid, quote(name) + " has no family");
  }

  // Throws unless `name` is F:Q.
  static ColumnChoice one(std::string_view name) {
    ColumnChoice column(name);
    if (column.qualifier) return column;
    throw Error(ErrorCode::invalid, quote(name) + " is not a column; write FAMILY:QUALIFIER");
  }

  bool covers(std::string_view its_family, std::string_view its_qualifier) const {
    return family == its_family && (!qualifier || qualifier == its_qualifier);
  }

  std::string family;
  std::optional<std::string> qualifier;
};

struct MemoryScan {
  std::string start;
  std::string stop;                   // empty: no bound
  std::vector<ColumnChoice> columns;  // none: all
  uint32_t versions = 1;
  int64_t from = 0;
  int64_t until = ROWMILL_NOW;
};

}  // namespace detail

// A table for tests, with a store's rules for versions and deletes. A family keeps every version unless it is
// given settings, and no cell expires.
class MemoryTable {
 public:
  // The timestamp of a put that gives none, and the later one of a job's commit.
  static constexpr int64_t put_time = 1'700'000'000'000;
  static constexpr int64_t commit_time = put_time + 1000;

  // `column` is F:Q. A number or a bool declares the column to have its type.
  template <class T>
  MemoryTable& put(std::string_view row, std::string_view column, const T& value,
                   int64_t timestamp = put_time) {
    const auto name = detail::ColumnChoice::one(column);
    Buffer bytes;
    if constexpr (std::is_arithmetic_v<T>) {
      declare_type(column, type_of<T>());
      append_stored(bytes, value);
    } else {
      bytes.append(value);
    }
    apply(row, {name.family, *name.qualifier, bytes.view(), timestamp});
    return *this;
  }

  // A put or a delete. A family's delete with no family deletes the row.
  void apply(std::string_view row, Cell cell) {
    if (row.empty()) throw Error(ErrorCode::invalid, "a row key cannot be empty");
    if (cell.timestamp == ROWMILL_NOW) cell.timestamp = commit_time;
    cell.kind == CellKind::put ? add(row, cell) : erase(row, cell);
  }

  // Call it before the family's first put; it leaves a family that the table has as it is.
  MemoryTable& family(std::string_view name, FamilySettings settings = {.versions = all_versions}) {
    place_.families.emplace(name, settings);
    return *this;
  }

  // Throws if the column has another.
  MemoryTable& declare_type(std::string_view column, Type type) {
    check_type(column, type);
    family(detail::ColumnChoice::one(column).family);
    place_.types.emplace(column, type);
    return *this;
  }

  void check_type(std::string_view column, Type type) const {
    const auto declared = place_.types.find(column);
    if (declared == place_.types.end() || declared->second == type) return;
    throw Error(ErrorCode::invalid, "column " + quote(column) + " has the type " +
                                        std::string(type_name(declared->second)) + ", not " +
                                        std::string(type_name(type)));
  }

  // The first row of each region but the first.
  MemoryTable& split_at(std::vector<std::string> rows) {
    std::sort(rows.begin(), rows.end());
    place_.splits = std::move(rows);
    return *this;
  }

  // The column's newest value, as a std::string, a number or a bool.
  template <class T = std::string>
  std::optional<T> get(std::string_view row, std::string_view column) const {
    const auto name = detail::ColumnChoice::one(column);
    for (const Cell& cell : cells(row)) {
      if (!name.covers(cell.family, cell.qualifier)) continue;
      if constexpr (std::is_arithmetic_v<T>) {
        check_type(column, type_of<T>());
        return cell.as<T>();
      } else {
        return T(cell.value);
      }
    }
    return std::nullopt;
  }

  // By column, and then newest first. Valid until the table changes.
  std::vector<Cell> cells(std::string_view row, uint32_t versions = all_versions) const {
    const auto found = rows_.find(row);
    return found == rows_.end() ? std::vector<Cell>() : select(found->second, {.versions = versions});
  }

  std::vector<std::string> rows() const {
    std::vector<std::string> keys;
    keys.reserve(rows_.size());
    for (const auto& [key, columns] : rows_) keys.push_back(key);
    return keys;
  }

  // What `rowmill scan --format tsv` prints: for each column's newest cell, the row, F:Q and the value.
  std::string text() const {
    Buffer lines;
    scan({}, [&](std::string_view row, const std::vector<Cell>& newest) {
      for (const Cell& cell : newest) {
        lines.append(escape(row) + '\t' + escape(name_of(cell)) + '\t');
        append_printed(lines, declared_type(cell), cell.value);
        lines.append("\n");
      }
      return true;
    });
    return std::string(lines.view());
  }

  // Calls `visit` with each row that has some of those cells, for as long as it returns true.
  void scan(const detail::MemoryScan& what,
            const std::function<bool(std::string_view, const std::vector<Cell>&)>& visit) const {
    for (auto row = rows_.lower_bound(what.start); row != rows_.end(); ++row) {
      if (!what.stop.empty() && row->first >= what.stop) return;
      const std::vector<Cell> chosen = select(row->second, what);
      if (!chosen.empty() && !visit(row->first, chosen)) return;
    }
  }

  // Its families, types and splits.
  const Place& schema() const { return place_; }

 private:
  using Versions = std::map<int64_t, std::string, std::greater<>>;
  using Columns = std::map<std::pair<std::string, std::string>, Versions>;

  static std::string name_of(const Cell& cell) {
    return std::string(cell.family).append(":").append(cell.qualifier);
  }

  Type declared_type(const Cell& cell) const {
    const auto declared = place_.types.find(name_of(cell));
    return declared == place_.types.end() ? Type::string : declared->second;
  }

  static std::vector<Cell> select(const Columns& columns, const detail::MemoryScan& what) {
    std::vector<Cell> chosen;
    for (const auto& [name, versions] : columns) {
      bool is_chosen = what.columns.empty();
      for (const detail::ColumnChoice& choice : what.columns)
        is_chosen |= choice.covers(name.first, name.second);
      uint32_t wanted = is_chosen ? what.versions : 0;
      for (const auto& [timestamp, value] : versions) {
        if (wanted == 0 || timestamp < what.from || timestamp >= what.until) continue;
        chosen.push_back({name.first, name.second, value, timestamp});
        --wanted;
      }
    }
    return chosen;
  }

  void add(std::string_view row, const Cell& cell) {
    const Type type = declared_type(cell);
    if (type != Type::string &&
        cell.value.size() != visit_number_type(type, [](auto zero) { return sizeof zero; })) {
      throw Error(ErrorCode::invalid, quote(cell.value) + " does not have the width of column " +
                                          quote(name_of(cell)) + ", of type " + std::string(type_name(type)));
    }
    family(cell.family);
    Versions& versions = rows_[std::string(row)][{std::string(cell.family), std::string(cell.qualifier)}];
    versions[cell.timestamp] = cell.value;
    if (versions.size() > place_.families.find(cell.family)->second.versions)
      versions.erase(--versions.end());
  }

  void erase(std::string_view row, const Cell& marker) {
    const auto found = rows_.find(row);
    if (found == rows_.end()) return;
    const bool of_column = marker.kind == CellKind::delete_version || marker.kind == CellKind::delete_column;
    const bool of_version =
        marker.kind == CellKind::delete_version || marker.kind == CellKind::delete_family_version;
    for (auto& [name, versions] : found->second) {
      if (!marker.family.empty() && name.first != marker.family) continue;
      if (of_column && name.second != marker.qualifier) continue;
      versions.erase(versions.lower_bound(marker.timestamp),
                     of_version ? versions.upper_bound(marker.timestamp) : versions.end());
    }
    std::erase_if(found->second, [](const auto& column) { return column.second.empty(); });
    if (found->second.empty()) rows_.erase(found);
  }

  Place place_;
  std::map<std::string, Columns, std::less<>> rows_;
};

}  // namespace rowmill
