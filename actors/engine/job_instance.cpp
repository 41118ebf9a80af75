#include "actors/engine/job_instance.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace rowmill::engine {
namespace {

DeclaredColumn declared_column(const rowmill_declaration& declaration) {
  DeclaredColumn column{ColumnSelector::parse(view(declaration.name)), std::nullopt};
  const bool wants_family = declaration.kind == ROWMILL_WRITES_FAMILY;
  if (column.name.qualifier.has_value() == wants_family) {
    throw Error(ErrorCode::invalid,
                quote(view(declaration.name)) +
                    (wants_family ? " is not a family's name" : " is not a column; write FAMILY:QUALIFIER"));
  }
  check_family_name(column.name.family);
  if (declaration.text.size > 0) column.type = parse_type(view(declaration.text));
  return column;
}

size_t width_of(Type type) {
  return visit_number_type(type, [](auto zero) { return sizeof zero; });
}

// A batch whose keys are decoded if the job asks for them.
struct LentBatch {
  static const rowmill_column* read_keys(void* self) noexcept {
    auto& lent = *static_cast<LentBatch*>(self);
    try {
      lent.keys = lent.batch.keys();
      return &lent.keys;
    } catch (...) {
      lent.host.interrupt(std::current_exception());
      return nullptr;
    }
  }

  const Batch& batch;
  PluginHost& host;
  ColumnView keys{};
};

}  // namespace

JobInstance::JobInstance(const rowmill_job& job, const JobSetup& setup, Tally& tally)
    : job_(job), host_(tally), instance_(nullptr, job.destroy) {
  const std::vector<rowmill_pair> parameters = to_abi_pairs(setup.parameters);
  const std::vector<rowmill_pair> options = to_abi_pairs(setup.file_options);
  const std::vector<rowmill_pair> types = to_abi_pairs(setup.output_types);
  std::vector<rowmill_bytes> header(setup.header.size());
  std::ranges::transform(setup.header, header.begin(), [](const std::string& name) { return to_abi(name); });
  const rowmill_job_setup given{parameters.data(), parameters.size(), options.data(),
                                options.size(),    header.data(),     header.size(),
                                types.data(),      types.size(),      setup.combine ? 1U : 0U};
  host_.on_declaration = [this](const rowmill_declaration& declaration) { declare(declaration); };
  void* instance = nullptr;
  host_.call(job_.create, &given, &instance);
  instance_.reset(instance);
  check_declarations(setup);
  find_types(setup);
}

void JobInstance::map(const Batch& input, std::function<void(Batch)> emit,
                      std::function<std::string(uint32_t)> locate) {
  LentBatch lent{input, host_};
  const rowmill_batch given{.rows = input.rows,
                            .column_count = static_cast<uint32_t>(input.columns.size()),
                            .columns = input.columns.data(),
                            .selection = input.selection ? input.selection->data() : nullptr,
                            .selected = input.selected(),
                            .keys = LentBatch::read_keys,
                            .owner = &lent};
  host_.on_batch = std::move(emit);
  host_.locate = std::move(locate);
  if (given.selected > 0) host_.call(job_.map, instance_.get(), &given);
}

void JobInstance::reduce(const rowmill_groups& groups, Sink& sink) {
  host_.on_cells = [this, &sink](OutputCells cells) {
    check_widths(cells);
    sink.add(std::move(cells));
  };
  host_.locate = [&groups](uint32_t group) {
    return group < groups.count && groups.keys[group].size > 0
               ? "reducing key " + quote(view(groups.keys[group]))
               : "reducing";
  };
  host_.call(job_.reduce, instance_.get(), &groups);
}

void JobInstance::declare(const rowmill_declaration& declaration) {
  switch (declaration.kind) {
    case ROWMILL_PARAMETER:
      parameters_.emplace_back(view(declaration.name));
      break;
    case ROWMILL_READS_COLUMN:
      declarations_.columns.push_back(declared_column(declaration));
      break;
    case ROWMILL_READS_FIELD:
      declarations_.file_fields.push_back({declaration.number, std::string(view(declaration.name))});
      break;
    case ROWMILL_WRITES_COLUMN:
    case ROWMILL_WRITES_FAMILY:
      declarations_.targets.push_back(declared_column(declaration));
      break;
    case ROWMILL_FILTER:
      declarations_.filters.emplace_back(view(declaration.text));
      break;
    case ROWMILL_FIELD_COUNT:
      declarations_.expected_fields = declaration.number;
      break;
    default:
      throw Error(ErrorCode::invalid, "the job needs a newer rowmill than this one");
  }
}

void JobInstance::check_declarations(const JobSetup& setup) const {
  for (const auto& [name, value] : setup.parameters) {
    if (std::ranges::find(parameters_, name) != parameters_.end()) continue;
    const std::string known = fmt::format("its parameters are {}", fmt::join(parameters_, ", "));
    throw Error(ErrorCode::invalid, fmt::format("the job has no parameter {}; {}", quote(name),
                                                parameters_.empty() ? "it takes none" : known));
  }
  if (declarations_.targets.empty())
    throw Error(ErrorCode::invalid, "the job declares no column that it writes");
  if (!declarations_.columns.empty() && !declarations_.file_fields.empty()) {
    throw Error(ErrorCode::invalid, "a job reads either columns of tables or fields of files, not both");
  }
}

void JobInstance::find_types(const JobSetup& setup) {
  for (const auto& [target, own_type] : declarations_.targets) {
    auto& types = types_.emplace_back();
    const std::string name = target.family + ":" + target.qualifier.value_or("");
    for (auto declared = setup.output_types.lower_bound(name);
         declared != setup.output_types.end() &&
         (target.qualifier ? declared->first == name : declared->first.starts_with(name));
         ++declared) {
      types[declared->first.substr(target.family.size() + 1)] = parse_type(declared->second);
    }
    if (own_type) types[*target.qualifier] = *own_type;
    std::erase_if(types, [](const auto& entry) { return entry.second == Type::string; });
    widths_.push_back(target.qualifier && !types.empty() ? width_of(types.begin()->second) : 0);
  }
}

void JobInstance::check_widths(const OutputCells& output) const {
  const char* data = output.data.data();
  for (const rowmill_cell& cell : output.cells) {
    const auto& types = types_[cell.target];
    if (types.empty() || (cell.value_size != 0 && cell.value_size == widths_[cell.target])) continue;
    const DeclaredColumn& target = declarations_.targets[cell.target];
    const auto type = types.find(qualifier_of(cell, data, target));
    if (type == types.end() || cell.value_size == width_of(type->second)) continue;
    throw Error(ErrorCode::invalid,
                fmt::format("the job puts {} in column {} of row {}, whose type {} has a width of {} bytes",
                            quote(value_of(cell, data)), quote(target.name.family + ":" + type->first),
                            quote(row_of(cell, data)), type_name(type->second), width_of(type->second)));
  }
}

}  // namespace rowmill::engine
