// The calls of thrift2.thrift about tables, regions and namespaces.
#include <fmt/format.h>
#include <re2/re2.h>
#include <strings.h>
#include <thrift2_types.h>

#include <algorithm>

#include "plugins/gateways/thrift/method.hpp"
#include "plugins/gateways/thrift/operations.hpp"
#include "plugins/gateways/thrift/refusal.hpp"

namespace rowmill::thrift {
namespace {

using Bytes = const std::string&;
using Name = const v2::TableName&;

constexpr Telltale first_is_a_structure{1, WireType::T_STRUCT};
constexpr size_t max_pattern_bytes = size_t{64} << 10;

// Names

std::string name_of(Name table) { return table.space.empty() ? table.name : table.space + ':' + table.name; }

v2::TableName split_name(Bytes table) {
  v2::TableName name;
  name.__set_space(std::string(namespace_of(table)));
  name.name = table.substr(table.find(':') + 1);
  return name;
}

std::set<std::string> namespaces(Session& session) {
  std::set<std::string> names = session.gateway().declared_namespaces();
  names.insert("default");
  for (const std::string& table : table_names(session)) names.emplace(namespace_of(table));
  return names;
}

void expect_namespace(Session& session, Bytes space) {
  if (!namespaces(session).contains(space)) throw Error(ErrorCode::not_found, "no namespace " + quote(space));
}

template <class Test>
std::vector<v2::TableName> names_where(Session& session, const Test& passes) {
  std::vector<v2::TableName> names;
  for (const std::string& table : table_names(session)) {
    if (passes(table)) names.push_back(split_name(table));
  }
  return names;
}

std::vector<v2::TableName> names_in(Session& session, Bytes space) {
  expect_namespace(session, space);
  return names_where(session, [&](Bytes table) { return namespace_of(table) == space; });
}

// The regex must match a whole name, with its namespace unless that is `default`.
std::vector<v2::TableName> names_matching(Session& session, const std::optional<std::string>& regex) {
  if (regex && regex->size() > max_pattern_bytes)
    throw Error(ErrorCode::invalid, fmt::format("a pattern has at most {} bytes", max_pattern_bytes));
  const RE2 pattern(regex.value_or(".*"), RE2::Quiet);
  if (!pattern.ok()) throw Error(ErrorCode::invalid, "bad pattern: " + quote(pattern.error()));
  const bool is_qualified = pattern.pattern().find(':') != std::string::npos;
  return names_where(session, [&](Bytes table) {
    const bool add_default = is_qualified && table.find(':') == std::string::npos;
    return RE2::FullMatch(add_default ? "default:" + table : table, pattern);
  });
}

// Descriptors

bool says(Bytes value, const char* word) { return ::strcasecmp(value.c_str(), word) == 0; }

// Java's client sends a setting both as a field and as an attribute. The field counts.
int32_t setting(const v2::Family& family, bool is_set, int32_t field, Bytes attribute, int32_t fallback) {
  if (is_set) return field;
  const auto found = family.attributes.find(attribute);
  if (found == family.attributes.end()) return fallback;
  if (attribute == "TTL" && says(found->second, "FOREVER")) return INT32_MAX;
  if (const auto number = parse_number<int32_t>(found->second)) return *number;
  throw Error(ErrorCode::invalid,
              fmt::format("{} must be a number, not {}", attribute, quote(found->second)));
}

Family family_of(const v2::Family& family) {
  const auto& has = family.__isset;
  for (const auto& [name, value] : family.attributes) {
    if (name == "ENCRYPTION" || (name == "KEEP_DELETED_CELLS" && !says(value, "false"))) refuse_feature(name);
  }
  if (family.keeps_deleted_cells != 0) refuse_feature("KEEP_DELETED_CELLS");
  if (setting(family, has.replication_scope, family.replication_scope, "REPLICATION_SCOPE", 0) != 0)
    refuse_feature("replication to another cluster (REPLICATION_SCOPE)");
  return {family.name, versions_of(setting(family, has.versions, family.versions, "VERSIONS", 1)),
          versions_of(setting(family, has.min_versions, family.min_versions, "MIN_VERSIONS", 0)),
          ttl_from_hbase(setting(family, has.ttl_seconds, family.ttl_seconds, "TTL", INT32_MAX))};
}

Schema schema_from(const v2::Table& table) {
  for (const auto& [name, value] : table.attributes) {
    if (::strncasecmp(name.c_str(), "coprocessor", std::strlen("coprocessor")) == 0)
      refuse_feature("coprocessors");
    if (name == "READONLY" && !says(value, "false")) refuse_feature("read-only tables");
  }
  std::vector<Family> families(table.families.size());
  std::ranges::transform(table.families, families.begin(), family_of);
  return schema_of(families);
}

v2::Table describe(Session& session, Name name) {
  const wire::TableInfo info = session.table(name_of(name)).describe();
  v2::Table table;
  table.name = split_name(info.table);
  table.__isset.families = true;
  for (const Family& family : info.schema.families) {
    v2::Family& described = table.families.emplace_back();
    described.name = family.name;
    described.__set_versions(to_hbase_int(family.versions));
    described.__set_min_versions(to_hbase_int(family.min_versions));
    described.__set_ttl_seconds(to_hbase_int(family.ttl_seconds));
  }
  return table;
}

// Those that exist.
std::vector<v2::Table> describe_each(Session& session, const std::vector<v2::TableName>& names) {
  std::vector<v2::Table> tables;
  for (Name name : names) {
    if (session.table(name_of(name)).exists()) tables.push_back(describe(session, name));
  }
  return tables;
}

// Changes

// Column types, which Thrift knows nothing of, stay.
FamilyChange change_to(const Family& family) {
  return {family.name, family.versions, family.min_versions, family.ttl_seconds.value_or(0)};
}

void modify_table(Session& session, const v2::Table& description) {
  client::Table table = session.table(name_of(description.name));
  const Schema wanted = schema_from(description);
  SchemaChange change;
  for (const Family& family : table.describe().schema.families) {
    if (wanted.find(family.name) == nullptr) change.dropped_families.push_back(family.name);
  }
  std::ranges::transform(wanted.families, std::back_inserter(change.families), change_to);
  table.alter(std::move(change));
}

void add_family(Session& session, Name name, const v2::Family& family) {
  client::Table table = session.table(name_of(name));
  if (table.describe().schema.find(family.name) != nullptr)
    throw Error(ErrorCode::conflict, fmt::format("the table has a family {} already", quote(family.name)));
  table.alter({.families = {change_to(family_of(family))}});
}

void modify_family(Session& session, Name name, const v2::Family& family) {
  client::Table table = session.table(name_of(name));
  table.describe().schema.at(family.name);
  table.alter({.families = {change_to(family_of(family))}});
}

bool is_enabled(Session& session, Name name) { return session.table(name_of(name)).describe().enabled; }

void truncate_table(Session& session, Name name) {
  client::Table table = session.table(name_of(name));
  if (is_enabled(session, name))
    throw Error(ErrorCode::conflict,
                fmt::format("table {} is enabled; disable it first", quote(table.name())));
  table.truncate();
  table.set_enabled(true);
}

// Regions

bool is_split_at(Session& session, Name name, const std::vector<std::string>& splits) {
  if (!is_available(session, name_of(name))) return false;
  std::set<std::string> starts;
  for (const wire::RegionInfo& region : session.table(name_of(name)).describe().regions)
    starts.insert(region.range.start);
  starts.erase("");
  return splits.empty() || starts == std::set(splits.begin(), splits.end());
}

v2::Location location_of(const ServerAddress& server, Bytes table, const wire::RegionInfo& region) {
  v2::Location location;
  location.server.host = server.host;
  location.server.__set_port(server.port);
  location.region.id = static_cast<int64_t>(region.id);
  location.region.table = table;
  location.region.__set_start(region.range.start);
  location.region.__set_stop(region.range.stop);
  return location;
}

v2::Location locate(Session& session, Bytes table, Bytes row) {
  const wire::TableInfo info = session.table(table).describe();
  return location_of(session.server_address(), info.table, region_of(info, row));
}

std::vector<v2::Location> locate_all(Session& session, Bytes table) {
  const wire::TableInfo info = session.table(table).describe();
  std::vector<v2::Location> locations(info.regions.size());
  std::ranges::transform(info.regions, locations.begin(),
                         std::bind_front(location_of, session.server_address(), info.table));
  return locations;
}

// Namespaces

void check_settings(const v2::Namespace& space) {
  if (!space.settings.empty()) refuse_feature("settings on a namespace");
}

void create_namespace(Session& session, const v2::Namespace& space) {
  check_settings(space);
  with_context("bad namespace " + quote(space.name), [&] { check_table_name(space.name + ":table"); });
  if (namespaces(session).contains(space.name))
    throw Error(ErrorCode::conflict, fmt::format("there is a namespace {} already", quote(space.name)));
  session.gateway().declare_namespace(space.name, true);
}

void delete_namespace(Session& session, Bytes space) {
  if (space == "default") throw Error(ErrorCode::invalid, "the namespace 'default' cannot be deleted");
  if (!names_in(session, space).empty())
    throw Error(ErrorCode::conflict, fmt::format("namespace {} has tables; delete them first", quote(space)));
  session.gateway().declare_namespace(space, false);
}

// So that it can still be deleted, or be given another table, once its last one has gone.
void delete_table(Session& session, Name name) {
  session.table(name_of(name)).drop();
  session.gateway().declare_namespace(std::string(namespace_of(name_of(name))), true);
}

v2::Namespace namespace_named(Bytes name) {
  v2::Namespace space;
  space.name = name;
  return space;
}

std::vector<Method> namespace_methods() {
  return {
      {"createNamespace", create_namespace},
      {"modifyNamespace",
       [](Session& session, const v2::Namespace& space) {
         expect_namespace(session, space.name);
         check_settings(space);
       }},
      {"deleteNamespace", delete_namespace},
      {"getNamespaceDescriptor",
       [](Session& session, Bytes space) {
         expect_namespace(session, space);
         return namespace_named(space);
       }},
      {"listNamespaceDescriptors",
       [](Session& session) {
         std::vector<v2::Namespace> all;
         std::ranges::transform(namespaces(session), std::back_inserter(all), namespace_named);
         return all;
       }},
      {"listNamespaces",
       [](Session& session) {
         const std::set<std::string> all = namespaces(session);
         return std::vector(all.begin(), all.end());
       }},
  };
}

}  // namespace

std::vector<Method> thrift2_admin_methods() {
  std::vector<Method> methods = {
      {"tableExists", [](Session& session, Name name) { return session.table(name_of(name)).exists(); }},
      {"getTableDescriptor", describe},
      {"getTableDescriptors",
       [](Session& session, const std::vector<v2::TableName>& names) {
         return describe_each(session, names.empty() ? names_matching(session, {}) : names);
       }},
      {"getTableDescriptorsByPattern",
       [](Session& session, const std::optional<std::string>& regex) {
         return describe_each(session, names_matching(session, regex));
       }},
      {"getTableDescriptorsByNamespace",
       [](Session& session, Bytes space) { return describe_each(session, names_in(session, space)); }},
      {"getTableNamesByPattern", names_matching},
      {"getTableNamesByNamespace", names_in},
      {"createTable",
       [](Session& session, const v2::Table& table, const std::vector<std::string>& splits) {
         session.table(name_of(table.name)).create(schema_from(table), splits);
       },
       first_is_a_structure},
      {"modifyTable", modify_table},
      {"deleteTable", delete_table, first_is_a_structure},
      {"truncateTable", truncate_table},
      {"enableTable", [](Session& session, Name name) { switch_table(session, name_of(name), true); },
       first_is_a_structure},
      {"disableTable", [](Session& session, Name name) { switch_table(session, name_of(name), false); },
       first_is_a_structure},
      {"isTableEnabled", is_enabled, first_is_a_structure},
      {"isTableDisabled", [](Session& session, Name name) { return !is_enabled(session, name); }},
      {"isTableAvailable", [](Session& session, Name name) { return is_available(session, name_of(name)); },
       first_is_a_structure},
      {"isTableAvailableWithSplit", is_split_at},
      {"addColumnFamily", add_family},
      {"modifyColumnFamily", modify_family},
      {"deleteColumnFamily",
       [](Session& session, Name name, Bytes family) {
         session.table(name_of(name)).alter({.dropped_families = {family}});
       }},
      {"getRegionLocation", locate},
      {"getAllRegionLocations", locate_all},
      {"getThriftServerType", [](Session& /*session*/) { return int32_t{2}; }},
      {"getClusterId", [](Session& session) { return session.gateway().cluster_id(); }},
  };
  std::ranges::move(namespace_methods(), std::back_inserter(methods));
  return methods;
}

}  // namespace rowmill::thrift
