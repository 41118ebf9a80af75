#include "kernel/base/model.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace rowmill {
namespace {

constexpr size_t max_name_bytes = 255;
constexpr std::string_view name_rule =
    "use 1 to 255 letters, digits and '_', and after the first also '-' and '.'";
constexpr size_t max_family_name_bytes = 127;

bool is_word_byte(char byte) {
  return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || (byte >= '0' && byte <= '9') ||
         byte == '_';
}

bool is_name(std::string_view name) {
  const auto allowed = [](char byte) { return is_word_byte(byte) || byte == '-' || byte == '.'; };
  return !name.empty() && name.size() <= max_name_bytes && is_word_byte(name[0]) &&
         std::ranges::all_of(name, allowed);
}

void require(bool condition, const char* rule) {
  if (!condition) throw Error(ErrorCode::invalid, rule);
}

void check_mutation(std::string_view row, const Mutation& mutation, const Schema& schema) {
  const CellKind kind = mutation.kind;
  const bool of_family = kind == CellKind::delete_family || kind == CellKind::delete_family_version;
  require(of_family || kind == CellKind::put || kind == CellKind::delete_version ||
              kind == CellKind::delete_column,
          "unknown kind of mutation");
  if (!of_family || !mutation.family.empty()) schema.at(mutation.family);
  require(!of_family || mutation.qualifier.empty(), "a delete of a family takes no qualifier");
  require(kind == CellKind::put || mutation.value.empty(), "a delete takes no value");
  require(mutation.timestamp >= 0, "a timestamp cannot be negative");
  check_cell_size(row, mutation.family, mutation.qualifier, mutation.value);
}

void check_condition(const Condition& condition, const Schema& schema) {
  if (!condition.filter.empty()) {
    require(condition.family.empty(), "a condition has a column or a filter, not both");
    return;
  }
  schema.at(condition.family);
  require(condition.relation <= Relation::greater_or_equal, "unknown comparison");
}

void check_update(std::string_view row, const Update& update, const Schema& schema) {
  schema.at(update.family);
  require(update.kind <= UpdateKind::append, "unknown kind of update");
  check_cell_size(row, update.family, update.qualifier, update.suffix);
  const std::optional<Type> type = schema.type_of(update.family, update.qualifier);
  const bool increments = update.kind == UpdateKind::increment;
  if (type && type != (increments ? Type::int64 : Type::string)) {
    throw Error(ErrorCode::invalid,
                fmt::format("cannot {} {}, which has the type {}", increments ? "increment" : "append to",
                            quote(update.family + ":" + update.qualifier), type_name(*type)));
  }
}

}  // namespace

KeyRange KeyRange::prefixed(std::string_view prefix) {
  KeyRange range{std::string(prefix), std::string(prefix.substr(0, prefix.find_last_not_of('\xFF') + 1))};
  if (!range.stop.empty()) range.stop.back() = static_cast<char>(static_cast<uint8_t>(range.stop.back()) + 1);
  return range;
}

KeyRange KeyRange::only(std::string_view row) { return {std::string(row), std::string(row) + '\0'}; }

bool KeyRange::touches(std::string_view first, std::string_view last) const {
  return !empty() && last >= start && (stop.empty() || first < stop);
}

KeyRange KeyRange::intersect(const KeyRange& other) const {
  const bool stops_first = other.stop.empty() || (!stop.empty() && stop < other.stop);
  return {std::max(start, other.start), stops_first ? stop : other.stop};
}

ColumnSelector ColumnSelector::parse(std::string_view name) {
  const size_t colon = name.find(':');
  ColumnSelector column{std::string(name.substr(0, colon)), std::nullopt};
  if (colon != std::string_view::npos) column.qualifier = name.substr(colon + 1);
  return column;
}

const Family* Schema::find(std::string_view family) const {
  const auto found = std::ranges::find(families, family, &Family::name);
  return found == families.end() ? nullptr : &*found;
}

const Family& Schema::at(std::string_view family) const {
  if (const Family* found = find(family)) return *found;
  std::vector<std::string> names;
  names.reserve(families.size());
  for (const Family& known : families) names.push_back(quote(known.name));
  throw Error(ErrorCode::not_found,
              fmt::format("no family {}; the table has {}", quote(family), fmt::join(names, ", ")));
}

Family& Schema::ensure(std::string_view family) {
  const auto place = std::ranges::lower_bound(families, family, {}, &Family::name);
  if (place != families.end() && place->name == family) return *place;
  return *families.insert(place, Family{.name = std::string(family)});
}

std::optional<Type> Schema::type_of(std::string_view family, std::string_view qualifier) const {
  const Family* found = find(family);
  if (found == nullptr) return std::nullopt;
  const auto type = found->types.find(std::string(qualifier));
  return type == found->types.end() ? std::nullopt : std::optional(type->second);
}

Schema SchemaChange::applied_to(Schema schema) const {
  for (const std::string& name : dropped_families) {
    if (std::ranges::count(families, name, &FamilyChange::name) > 0) {
      throw Error(ErrorCode::invalid,
                  fmt::format("family {} cannot be both dropped and changed", quote(name)));
    }
    schema.families.erase(schema.families.begin() + (&schema.at(name) - schema.families.data()));
  }
  for (const FamilyChange& change : families) {
    Family& family = schema.ensure(change.name);
    family.versions = change.versions.value_or(family.versions);
    family.min_versions = change.min_versions.value_or(family.min_versions);
    if (change.ttl_seconds) family.ttl_seconds = change.ttl_seconds == 0U ? std::nullopt : change.ttl_seconds;
    for (const auto& [qualifier, type] : change.types) {
      family.types.erase(qualifier);
      if (type) family.types[qualifier] = *type;
    }
  }
  check_schema(schema);
  return schema;
}

std::string_view plain_table_name(std::string_view name) {
  constexpr std::string_view prefix = "default:";
  return name.starts_with(prefix) && name.rfind(':') + 1 == prefix.size() ? name.substr(prefix.size()) : name;
}

std::string_view namespace_of(std::string_view table) {
  const size_t colon = table.find(':');
  return colon == std::string_view::npos ? "default" : table.substr(0, colon);
}

void check_table_name(std::string_view name) {
  const std::string_view space = namespace_of(name);
  if (!is_name(name.substr(name.find(':') + 1)) || !is_name(space) ||
      !std::ranges::all_of(space, is_word_byte)) {
    throw Error(ErrorCode::invalid,
                fmt::format("{} is not a table name: {}; a namespace before a ':' has no '-' or '.'",
                            quote(name), name_rule));
  }
}

void check_snapshot_name(std::string_view name) {
  if (!is_name(name))
    throw Error(ErrorCode::invalid, fmt::format("{} is not a snapshot name: {}", quote(name), name_rule));
}

void check_family_name(std::string_view name) {
  const auto forbidden = [](char byte) {
    return static_cast<uint8_t>(byte) < 0x20 || byte == 0x7F || byte == ':' || byte == '/' || byte == '\\';
  };
  if (name.empty() || name.size() > max_family_name_bytes || name[0] == '.' ||
      std::ranges::any_of(name, forbidden)) {
    throw Error(ErrorCode::invalid,
                fmt::format("{} is not a family name: use 1 to {} bytes with no control character, ':', "
                            "'/' or backslash, and no '.' first",
                            quote(name), max_family_name_bytes));
  }
}

void check_row_key(std::string_view row) {
  if (row.empty() || row.size() > max_row_bytes) {
    throw Error(ErrorCode::invalid,
                fmt::format("a row key has 1 to {} bytes; this one has {}", max_row_bytes, row.size()));
  }
}

void check_schema(const Schema& schema) {
  require(!schema.families.empty(), "a table needs at least one family");
  require(std::ranges::adjacent_find(schema.families, std::greater_equal{}, &Family::name) ==
              schema.families.end(),
          "families must be distinct and ordered by name");
  for (const Family& family : schema.families) {
    check_family_name(family.name);
    require(family.versions >= 1, "a family keeps at least one version");
    require(family.min_versions <= family.versions, "a family's minimum versions exceed its versions");
    require(family.ttl_seconds != 0U, "a time to live is at least one second");
    for (const auto& [qualifier, type] : family.types) require(type <= Type::float64, "unknown column type");
  }
}

void check_scan(const ScanSpec& scan, const Schema& schema) {
  for (const ColumnSelector& column : scan.columns) schema.at(column.family);
  require(scan.versions >= 1, "a read returns at least one version");
  require(scan.min_timestamp >= 0 && scan.min_timestamp <= scan.max_timestamp,
          "a time range needs 0 <= MIN <= MAX");
}

void check_mutations(const RowMutations& row, const Schema& schema) {
  check_row_key(row.row);
  require(!row.mutations.empty(), "a write to a row needs at least one cell");
  for (const Mutation& mutation : row.mutations) check_mutation(row.row, mutation, schema);
}

void check_operation(const RowOperation& operation, const Schema& schema) {
  check_row_key(operation.row);
  require(!operation.mutations.empty() || !operation.updates.empty(),
          "a write to a row needs at least one cell");
  if (operation.condition) check_condition(*operation.condition, schema);
  for (const Mutation& mutation : operation.mutations) check_mutation(operation.row, mutation, schema);
  for (const Update& update : operation.updates) check_update(operation.row, update, schema);
}

void check_cell_size(std::string_view row, std::string_view family, std::string_view qualifier,
                     std::string_view value) {
  const size_t size = row.size() + family.size() + qualifier.size() + value.size();
  if (size > max_cell_bytes) {
    throw Error(ErrorCode::invalid,
                fmt::format("a cell of {} bytes is over the limit of {}", size, max_cell_bytes));
  }
}

std::optional<ScanSpec> ScanSpec::narrowed_by(const ScanSpec& other) const {
  ScanSpec both{.range = range.intersect(other.range),
                .filters = filters,
                .versions = std::min(versions, other.versions),
                .min_timestamp = std::max(min_timestamp, other.min_timestamp),
                .max_timestamp = std::min(max_timestamp, other.max_timestamp)};
  both.filters.insert(both.filters.end(), other.filters.begin(), other.filters.end());
  both.max_timestamp = std::max(both.max_timestamp, both.min_timestamp);
  if (columns.empty() || other.columns.empty()) {
    both.columns = columns.empty() ? other.columns : columns;
    return both;
  }
  for (const ColumnSelector& ours : columns) {
    for (const ColumnSelector& theirs : other.columns) {
      if (ours.family == theirs.family && (!ours.qualifier || !theirs.qualifier || ours == theirs))
        both.columns.push_back(ours.qualifier ? ours : theirs);
    }
  }
  return both.columns.empty() ? std::nullopt : std::optional(both);
}

}  // namespace rowmill
