#include "actors/cluster/view.hpp"

#include <fmt/format.h>

#include <charconv>
#include <set>

namespace rowmill::cluster {

namespace {

template <class Record>
void update(std::map<uint64_t, Record>& records, uint64_t id, const std::optional<std::string>& value) {
  if (!value) {
    records.erase(id);
  } else if constexpr (detail::is_instance<Record, std::shared_ptr>) {
    using Stored = std::remove_const_t<typename Record::element_type>;
    records[id] = std::make_shared<Stored>(from_packed<Stored>(*value));
  } else {
    records[id] = from_packed<Record>(*value);
  }
}

// While a table is being made or removed, some of its regions are missing.
bool covers_every_key(const std::vector<catalog::Table::Region>& regions) {
  const auto leaves_gap = [](const auto& lower, const auto& upper) {
    return lower.range.stop != upper.range.start;
  };
  return !regions.empty() && regions.front().range.start.empty() && regions.back().range.stop.empty() &&
         std::ranges::adjacent_find(regions, leaves_gap) == regions.end();
}

void compose_tables(View& view, const std::set<uint64_t>& ids) {
  std::map<uint64_t, catalog::Table> tables;
  for (const uint64_t id : ids) {
    if (const auto old = view.tables_by_id.extract(id)) {
      const auto named = view.tables.find(old.mapped()->name);
      if (named != view.tables.end() && named->second->id == id) view.tables.erase(named);
    }
    if (const auto record = view.records.find(id); record != view.records.end())
      tables[id] = record->second->table;
  }
  if (tables.empty()) return;
  for (const auto& [region, placement] : view.placements) {
    if (const auto table = tables.find(placement->table); table != tables.end())
      table->second.regions.push_back({region, placement->range});
  }
  for (auto& [id, table] : tables) {
    std::ranges::sort(table.regions, {},
                      [](const auto& region) -> const std::string& { return region.range.start; });
    if (!covers_every_key(table.regions)) continue;
    const catalog::TablePtr& shared = view.tables_by_id[id] =
        std::make_shared<catalog::Table>(std::move(table));
    if (view.records.at(id)->draft_of == 0) view.tables[shared->name] = shared;
  }
}

}  // namespace

std::string key_of(std::string_view kind, uint64_t id) { return fmt::format("{}/{:016x}", kind, id); }

std::vector<RegionId> View::apply(const Coordinator::Entries& changes) {
  std::vector<RegionId> changed;
  std::set<uint64_t> altered;
  std::set<uint64_t> recut;
  for (const auto& [key, value] : changes) {
    if (value == stored(key)) continue;
    if (value) {
      entries[key] = std::make_shared<const std::string>(*value);
    } else {
      entries.erase(key);
    }
    const std::string_view kind = std::string_view(key).substr(0, key.find('/'));
    uint64_t id = 0;
    if (kind.size() < key.size())
      std::from_chars(key.data() + kind.size() + 1, key.data() + key.size(), id, 16);
    if (kind == "member") update(members, id, value);
    if (kind == "up") update(up, id, value);
    if (kind == "commit") update(commits, id, value);
    if (kind == "table") {
      update(records, id, value);
      altered.insert(id);
    }
    if (kind != "region") continue;
    const bool is_new = !placements.contains(id);
    if (!value) recut.insert(placements.at(id)->table);
    update(placements, id, value);
    if (is_new) recut.insert(placements.at(id)->table);
    changed.push_back(id);
  }
  recut.insert(altered.begin(), altered.end());
  compose_tables(*this, recut);
  if (altered.empty()) return changed;
  for (const auto& [region, placed] : placements) {
    if (altered.contains(placed->table)) changed.push_back(region);
  }
  return changed;
}

std::optional<std::string> View::stored(std::string_view key) const {
  const auto found = entries.find(key);
  return found == entries.end() ? std::nullopt : std::optional(*found->second);
}

catalog::TablePtr View::table(uint64_t id) const {
  const auto found = tables_by_id.find(id);
  return found == tables_by_id.end() ? nullptr : found->second;
}

const Placement* View::placement(RegionId region) const {
  const auto found = placements.find(region);
  return found == placements.end() ? nullptr : found->second.get();
}

bool View::is_up(NodeId node, uint64_t incarnation) const {
  const auto found = up.find(node);
  return found != up.end() && found->second.incarnation == incarnation;
}

bool View::takes_work(NodeId node) const {
  return is_up(node) && !up.at(node).leaving && members.contains(node) && !members.at(node).draining;
}

NodeId View::master() const {
  const auto eldest = std::ranges::min_element(
      up, {}, [](const auto& node) { return std::pair(node.second.leaving, node.second.since); });
  return eldest == up.end() ? 0 : eldest->first;
}

std::string View::name_of(NodeId node) const {
  const auto found = members.find(node);
  return found == members.end() ? fmt::format("former node {:016x}", node) : found->second.address;
}

}  // namespace rowmill::cluster
