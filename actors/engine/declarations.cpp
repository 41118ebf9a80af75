#include "actors/engine/declarations.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace rowmill::engine {
namespace {

[[noreturn]] void refuse(const std::string& message) { throw Error(ErrorCode::invalid, message); }

uint32_t number_of(const rowmill_declaration& declaration, size_t index = 0) {
  return static_cast<uint32_t>(declaration.numbers[index]);
}

uint32_t versions_of(const rowmill_declaration& declaration) {
  if (number_of(declaration) == 0) refuse("a job reads at least one version");
  return number_of(declaration);
}

DeclaredColumn column_of(const rowmill_declaration& declaration) {
  DeclaredColumn column{ColumnSelector::parse(view(declaration.name)), std::nullopt};
  const bool wants_family = declaration.kind == ROWMILL_WRITES_FAMILY;
  if (declaration.kind != ROWMILL_SELECTS && column.name.qualifier.has_value() == wants_family) {
    refuse(quote(view(declaration.name)) +
           (wants_family ? " is not a family's name" : " is not a column; write FAMILY:QUALIFIER"));
  }
  check_family_name(column.name.family);
  if (declaration.text.size > 0) column.type = parse_type(view(declaration.text));
  return column;
}

void add_to_file(Reading& reading, const rowmill_declaration& declaration, uint32_t slot) {
  if (declaration.kind == ROWMILL_FIELD_COUNT) {
    reading.expected_fields = number_of(declaration);
  } else {
    reading.file_fields.push_back({number_of(declaration), std::string(view(declaration.name))});
    reading.slots.push_back(slot);
  }
}

void add_to_table(Reading& reading, const rowmill_declaration& declaration, uint32_t slot) {
  ScanSpec& scan = reading.scan;
  switch (declaration.kind) {
    case ROWMILL_READS_COLUMN:
      reading.columns.push_back(column_of(declaration));
      reading.slots.push_back(slot);
      break;
    case ROWMILL_READS_CELLS:
      if (std::exchange(reading.cells_slot, slot)) refuse("the job calls reads_cells twice for one input");
      scan.versions = versions_of(declaration);
      break;
    case ROWMILL_SELECTS:
      scan.columns.push_back(column_of(declaration).name);
      break;
    case ROWMILL_FILTER:
      scan.filters.emplace_back(view(declaration.text));
      break;
    case ROWMILL_ROW_RANGE:
      scan.range =
          scan.range.intersect({std::string(view(declaration.name)), std::string(view(declaration.text))});
      break;
    default:
      scan.min_timestamp = declaration.numbers[0];
      scan.max_timestamp = declaration.numbers[1];
  }
}

void add_reading(Declarations& job, const rowmill_declaration& declaration, const JobSetup& setup) {
  const uint32_t kind = declaration.kind;
  const bool is_of_files = kind == ROWMILL_READS_FIELD || kind == ROWMILL_FIELD_COUNT;
  for (uint32_t input = 0; input < setup.inputs.size(); ++input) {
    if (declaration.place != input && declaration.place != ROWMILL_EVERY_INPUT) continue;
    const Place& place = setup.inputs[input];
    if (is_of_files && place.is_table())
      refuse("the job reads files, and " + quote(place.name) + " is a table; give it FORMAT:PATH");
    if (!is_of_files && !place.is_table())
      refuse("the job reads a table, and " + place.name + " is not one; give it table:NAME");
    (is_of_files ? add_to_file : add_to_table)(job.inputs[input], declaration, job.slots);
  }
  if (kind == ROWMILL_READS_COLUMN || kind == ROWMILL_READS_FIELD || kind == ROWMILL_READS_CELLS) ++job.slots;
}

Target target_of(const rowmill_declaration& declaration, const JobSetup& setup) {
  Target target{.output = declaration.place, .is_lines = declaration.kind == ROWMILL_WRITES_LINES};
  if (target.is_lines && setup.outputs.at(target.output).is_table())
    refuse("the job writes lines, which a table cannot hold; give it text:FOLDER");
  if (declaration.kind == ROWMILL_WRITES_COLUMN || declaration.kind == ROWMILL_WRITES_FAMILY) {
    DeclaredColumn column = column_of(declaration);
    target.name = std::move(column.name);
    target.type = column.type;
  }
  if (declaration.kind == ROWMILL_WRITES_FAMILY && number_of(declaration) != 0) {
    target.settings = {target.name.family, number_of(declaration), number_of(declaration, 1)};
    if (number_of(declaration, 2) != 0) target.settings->ttl_seconds = number_of(declaration, 2);
    check_schema({{*target.settings}});
  }
  return target;
}

void check_given(const std::map<std::string, std::string>& given,
                 const std::vector<DeclaredParameter>& declared, bool are_side_files) {
  std::vector<std::string> names;
  for (const DeclaredParameter& parameter : declared) {
    if (parameter.is_side_file == are_side_files) names.push_back(parameter.name);
  }
  const std::string_view noun = are_side_files ? "side file" : "parameter";
  for (const auto& [name, value] : given) {
    if (std::ranges::find(names, name) != names.end()) continue;
    refuse(fmt::format(
        "the job has no {} {}; {}", noun, quote(name),
        names.empty() ? "it takes none" : fmt::format("its {}s are {}", noun, fmt::join(names, ", "))));
  }
}

}  // namespace

void Declarations::add(const rowmill_declaration& declaration, const JobSetup& setup) {
  if (add_parameter(declaration)) return;
  switch (declaration.kind) {
    case ROWMILL_READS_COLUMN:
    case ROWMILL_READS_FIELD:
    case ROWMILL_READS_CELLS:
    case ROWMILL_FIELD_COUNT:
    case ROWMILL_SELECTS:
    case ROWMILL_FILTER:
    case ROWMILL_ROW_RANGE:
    case ROWMILL_TIME_RANGE:
      return add_reading(*this, declaration, setup);
    case ROWMILL_WRITES_COLUMN:
    case ROWMILL_WRITES_FAMILY:
    case ROWMILL_WRITES_TABLE:
    case ROWMILL_WRITES_LINES:
      return targets.push_back(target_of(declaration, setup));
    case ROWMILL_LOOKS_UP:
      return lookups.push_back({std::string(view(declaration.name)), versions_of(declaration)});
    case ROWMILL_REDUCER_COUNT:
      reducers = number_of(declaration);
      if (reducers == 0 || reducers > max_reducers)
        refuse(fmt::format("a job has 1 to {} reducers", max_reducers));
      return;
    case ROWMILL_SHAPE:
      shape = number_of(declaration);
      return;
    default:
      refuse("the job needs a newer rowmill than this one");
  }
}

bool Declarations::add_parameter(const rowmill_declaration& declaration) {
  const bool is_side_file = declaration.kind == ROWMILL_SIDE_FILE;
  if (!is_side_file && declaration.kind != ROWMILL_PARAMETER) return false;
  DeclaredParameter added{
      std::string(view(declaration.name)), {}, std::string(view(declaration.help)), is_side_file};
  if (!is_side_file && number_of(declaration) == 0) added.fallback = view(declaration.text);
  const auto is_same = [&](const DeclaredParameter& known) {
    return known.name == added.name && known.is_side_file == is_side_file;
  };
  if (std::ranges::none_of(parameters, is_same)) parameters.push_back(std::move(added));
  return true;
}

void Declarations::complete(const JobSetup& setup) {
  check_given(setup.parameters, parameters, false);
  check_given(setup.side_files, parameters, true);
  for (uint32_t output = 0; output < setup.outputs.size(); ++output) {
    if (std::ranges::find(targets, output, &Target::output) == targets.end())
      refuse("the job declares nothing that it writes to " + quote(setup.outputs[output].name));
  }
  for (Reading& reading : inputs) {
    if (reading.scan.columns.empty()) continue;
    for (const DeclaredColumn& column : reading.columns) reading.scan.columns.push_back(column.name);
  }
}

}  // namespace rowmill::engine
