#include "columns.hpp"

#include <rowmill/field_names.hpp>

#include <algorithm>
#include <tuple>

namespace rowmill::importing {
namespace {

[[noreturn]] void refuse(const std::string& reason) { throw Error(ErrorCode::invalid, reason); }

std::vector<std::string_view> split_list(std::string_view list) {
  std::vector<std::string_view> items;
  for (size_t begin = 0; !list.empty() && begin <= list.size();) {
    const size_t end = std::min(list.find(',', begin), list.size());
    items.push_back(trim(list.substr(begin, end - begin)));
    begin = end + 1;
  }
  return items;
}

// F, F:Q or F:Q=TYPE. A comma or an equals sign in a name is written \x2C or \x3D.
Column parse_column(std::string_view text) {
  const size_t equals = text.rfind('=');
  const std::string_view name = text.substr(0, equals);
  const size_t colon = std::min(name.find(':'), name.size());
  if (colon == 0) refuse(quote(text) + " names no family; write FAMILY:QUALIFIER, or _ to skip a field");
  return {.family = unescape(name.substr(0, colon)),
          .qualifier = unescape(name.substr(std::min(colon + 1, name.size()))),
          .type = equals == std::string_view::npos ? Type::string : parse_type(text.substr(equals + 1)),
          .type_is_given = equals != std::string_view::npos};
}

Mapping map_by_position(Setup& job, std::string_view spec) {
  Mapping mapping;
  std::optional<Input<std::string_view>> key;
  uint32_t number = 0;
  for (const std::string_view item : split_list(spec)) {
    if (item == "ROW" || item == "HBASE_ROW_KEY") {
      if (key) refuse("the row key is named twice");
      key = job.field(number);
    } else if (item == "HBASE_TS_KEY") {
      if (mapping.timestamp) refuse("HBASE_TS_KEY is named twice");
      mapping.timestamp = job.field(number);
    } else if (item == "HBASE_CELL_TTL" || item == "HBASE_CELL_VISIBILITY" ||
               item == "HBASE_ATTRIBUTES_KEY") {
      refuse(std::string(item) + " is not supported; write _ to skip that field");
    } else if (item != "_") {
      mapping.columns.push_back(parse_column(item));
      mapping.columns.back().field = job.field(number);
    }
    ++number;
  }
  if (!key) refuse("no field is the row key; call one of them ROW");
  mapping.key = *key;
  job.expects_fields(number);
  return mapping;
}

// Whether a name in a header is FAMILY:QUALIFIER, and no phrase that happens to have a colon.
bool names_a_family(std::string_view name) {
  const size_t colon = name.find(':');
  return colon != 0 && colon != std::string_view::npos && name.find_first_of(" /\\") > colon + 1;
}

Mapping map_by_header(Setup& job, std::string_view key, const std::string& family) {
  const std::vector<std::string> header = job.header();
  if (header.empty()) refuse("--key needs a header, and " + job.inputs().at(0).name + " has none");
  const uint32_t key_number = FieldNames(header).number_of(key);
  Mapping mapping{.key = job.field(header[key_number])};
  for (uint32_t number = 0; number < header.size(); ++number) {
    const std::string_view name = trim(header[number]);
    if (!is_utf8(name))
      refuse("the header's " + quote(name) + " is not UTF-8; give the file's encoding with --encoding");
    if (name.empty()) {
      job.note("field " + std::to_string(number + 1) + " has no name in the header, and is not imported");
    } else if (number != key_number) {
      mapping.columns.push_back({.family = family.empty() ? "cf" : family,
                                 .qualifier = std::string(name),
                                 .field = job.field(header[number])});
    }
  }
  job.expects_fields(static_cast<uint32_t>(mapping.columns.size() + 1));

  if (family.empty() && !mapping.columns.empty() &&
      std::ranges::all_of(mapping.columns, names_a_family, &Column::qualifier)) {
    job.note("took the header's names as FAMILY:QUALIFIER; --family puts them all in one family");
    for (Column& column : mapping.columns) {
      const size_t colon = column.qualifier.find(':');
      column.family = column.qualifier.substr(0, colon);
      column.qualifier.erase(0, colon + 1);
    }
  }
  return mapping;
}

std::vector<std::string> names_of(const std::vector<Column>& columns) {
  std::vector<std::string> names(columns.size());
  std::ranges::transform(columns, names.begin(), &Column::name);
  return names;
}

// A column takes the spelling of the --type that names it, so that a header's letter case does not matter.
void apply_types(std::vector<Column>& columns, std::string_view types) {
  const FieldNames known(names_of(columns));
  for (const std::string_view item : split_list(types)) {
    if (item.find('=') == std::string_view::npos) refuse(quote(item) + " is not FAMILY:QUALIFIER=TYPE");
    const Column typed = parse_column(item);
    if (!known.contains(typed.name())) refuse(quote(typed.name()) + " is not one of the imported columns");
    Column& column = columns[known.number_of(typed.name())];
    if (column.type_is_given && column.type != typed.type)
      refuse(quote(typed.name()) + " is given two types");
    column.qualifier = typed.qualifier;
    column.type = typed.type;
    column.type_is_given = true;
  }
}

// A header's name stands for the one declared column that differs from it only in letter case, unless another
// of its names does too.
void adopt_spellings(Setup& job, std::vector<Column>& columns, const Place& table) {
  std::vector<std::string> names;
  names.reserve(table.types.size());
  for (const auto& [name, type] : table.types) names.push_back(name);
  const FieldNames in_table(names);
  const FieldNames in_header(names_of(columns));
  for (Column& column : columns) {
    const std::string name = column.name();
    if (column.type_is_given || in_table.count(name) != 1 || in_header.count(name) != 1) continue;
    const std::string& spelling = names[in_table.number_of(name)];
    if (spelling == name || !spelling.starts_with(column.family + ':')) continue;
    job.note("took the header's " + quote(column.qualifier) + " to be the table's column " + quote(spelling));
    column.qualifier = spelling.substr(column.family.size() + 1);
  }
}

}  // namespace

Mapping declare_mapping(Setup& job) {
  const std::string spec =
      job.param("columns", "", "the fields in order: ROW, F:Q, F:Q=TYPE, HBASE_TS_KEY or _");
  const std::string key = job.param("key", "", "the header's name for the row key; the others name columns");
  const std::string family = job.param("family", "", "the family of the header's columns, if not cf");
  const std::string types = job.param("types", "", "the types of the header's columns: F:Q=TYPE,...");
  if (spec.empty() == key.empty()) refuse("say where the fields go with either --columns or --key");

  Mapping mapping = key.empty() ? with_context("--columns", [&] { return map_by_position(job, spec); })
                                : map_by_header(job, key, family);
  std::vector<Column>& columns = mapping.columns;
  if (columns.empty()) refuse("there is no column to import besides the row key");
  const auto order = [](const Column& column) { return std::tie(column.family, column.qualifier); };
  const auto sort = [&] {
    std::ranges::sort(columns, {}, order);
    const auto repeated = std::ranges::adjacent_find(columns, {}, order);
    if (repeated != columns.end()) refuse("the column " + quote(repeated->name()) + " is named twice");
  };
  sort();
  const Place output = job.outputs().at(0);
  if (!types.empty()) with_context("--type", [&] { apply_types(columns, types); });
  if (!key.empty()) adopt_spellings(job, columns, output);
  sort();
  for (Column& column : columns) {
    const auto declared = output.types.find(column.name());
    if (!column.type_is_given) column.type = declared != output.types.end() ? declared->second : Type::string;
    column.target = job.writes_stored(column.name(), column.type);
  }
  return mapping;
}

}  // namespace rowmill::importing
