#include "actors/engine/output_part.hpp"

#include <fmt/format.h>

#include "actors/engine/segment_sink.hpp"
#include "actors/engine/text_sink.hpp"

namespace rowmill::engine {
namespace {

size_t width_of(Type type) {
  return visit_number_type(type, [](auto zero) { return sizeof zero; });
}

}  // namespace

OutputPart::OutputPart(const JobPlan& plan, const std::vector<Target>& targets, uint32_t number, Tally& tally)
    : plan_(plan), targets_(targets), tally_(tally) {
  Environment& files = Environment::system();
  for (const std::string& stem : plan.output_stems) {
    const std::string path =
        fmt::format("{}{}-{:05}", stem, plan.declarations.is_map_only() ? 'm' : 'r', number);
    if (plan.setup.outputs[sinks_.size()].is_table()) {
      const size_t budget_bytes = plan.budget().unsorted_output_bytes / plan.output_stems.size();
      sinks_.push_back(std::make_unique<SegmentSink>(files, path, targets, budget_bytes));
    } else {
      sinks_.push_back(std::make_unique<TextSink>(files, path, targets));
    }
  }
}

void OutputPart::add(uint32_t output, OutputCells cells) {
  while (types_.size() < targets_.size()) types_.push_back(find_types(targets_[types_.size()]));
  check_widths(cells);
  sinks_.at(output)->add(std::move(cells));
}

WrittenPart OutputPart::finish() {
  WrittenPart part;
  for (const auto& sink : sinks_) {
    const Sink::Written& written = part.outputs.emplace_back(sink->finish());
    tally_.count("OUTPUT_ROWS", static_cast<int64_t>(written.rows));
    tally_.count("OUTPUT_CELLS", static_cast<int64_t>(written.cells));
  }
  part.late_targets.assign(targets_.begin() + std::ssize(plan_.declarations.targets), targets_.end());
  return part;
}

OutputPart::Typed OutputPart::find_types(const Target& target) const {
  Typed typed;
  const Schema& schema = plan_.setup.outputs[target.output].schema;
  if (const std::optional<std::string>& qualifier = target.name.qualifier) {
    const Type type =
        target.type.value_or(schema.type_of(target.name.family, *qualifier).value_or(Type::string));
    if (type != Type::string) typed = {{{*qualifier, type}}, width_of(type)};
  } else if (const Family* family = schema.find(target.name.family)) {
    typed.by_qualifier = {family->types.begin(), family->types.end()};
    std::erase_if(typed.by_qualifier, [](const auto& entry) { return entry.second == Type::string; });
  }
  return typed;
}

void OutputPart::check_widths(const OutputCells& output) const {
  const char* data = output.data.data();
  for (const rowmill_cell& cell : output.cells) {
    const auto& [types, width] = types_[cell.target];
    if (types.empty() || (cell.value_size != 0 && cell.value_size == width) || !is_put(cell)) continue;
    const Target& target = targets_[cell.target];
    const auto type = types.find(qualifier_of(cell, data, target));
    if (type == types.end() || cell.value_size == width_of(type->second)) continue;
    throw Error(ErrorCode::invalid,
                fmt::format("the job puts {} in column {} of row {}, whose type {} has a width of {} bytes",
                            quote(value_of(cell, data)), quote(target.name.family + ":" + type->first),
                            quote(row_of(cell, data)), type_name(type->second), width_of(type->second)));
  }
}

}  // namespace rowmill::engine
