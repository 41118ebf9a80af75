#include "actors/daemon/job_output.hpp"

#include <fmt/format.h>

#include "actors/daemon/log.hpp"
#include "kernel/base/draft_folder.hpp"
#include "kernel/base/random.hpp"

namespace rowmill::actors {
namespace {

namespace fs = std::filesystem;
using catalog::Table;

class TableOutput final : public JobOutput {
 public:
  TableOutput(const Node& node, wire::RunJob request) : node_(node), request_(std::move(request)) {
    check_table_name(name());
  }

  ~TableOutput() override {
    try {
      if (!committing_) node_.store.abort(commit_);
    } catch (const std::exception& failure) {
      log_warning(fmt::format("a failed job's files stay until the next start: {}", failure.what()));
    }
  }

  void describe(engine::JobPlan& plan) const override {
    plan.output_stem = node_.store.segment_folder() / storage::Store::segment_prefix(commit_);
    const catalog::TablePtr table = node_.catalog.find(name());
    if (!table) return;
    for (const Family& family : table->schema.families) {
      for (const auto& [qualifier, type] : family.types)
        plan.setup.output_types[family.name + ":" + qualifier] = type_name(type);
    }
  }

  void accept(const std::vector<engine::DeclaredColumn>& targets) override {
    targets_ = targets;
    admit(node_.catalog.find(name()).get(), false);
  }

  void commit(std::vector<std::string> files) override {
    committing_ = true;
    const bool is_empty = files.empty();
    node_.catalog.commit({.id = commit_,
                          .table = name(),
                          .segments = std::move(files),
                          .replace = request_.mode == wire::OutputMode::replace,
                          .admit = [&](const Table* table) { return admit(table, is_empty); }});
  }

 private:
  const std::string& name() const { return request_.output.name; }

  // The schema that the table has with the job's output in it.
  Schema admit(const Table* existing, bool result_is_empty) const {
    Table table = existing != nullptr ? *existing : Table{.name = name()};
    table.check_enabled();
    if (existing != nullptr) check_mode(table, result_is_empty);
    const bool adds_families =
        existing == nullptr || request_.add_families || request_.mode == wire::OutputMode::replace;
    for (const auto& [column, type] : targets_) {
      if (!adds_families)
        with_context(table.title(), [&, family = column.family] { table.schema.at(family); });
      Family& family = table.schema.ensure(column.family);
      if (!type) continue;
      table.check_type(column, *type);
      family.types[*column.qualifier] = *type;
    }
    return table.schema;
  }

  void check_mode(const Table& table, bool result_is_empty) const {
    if (request_.mode == wire::OutputMode::fresh && node_.catalog.has_rows(table)) {
      throw Error(
          ErrorCode::conflict,
          table.title() + " holds data; add --merge to keep it or --replace to swap it for the result");
    }
    if (request_.mode == wire::OutputMode::replace && result_is_empty && !request_.allow_empty &&
        node_.catalog.has_rows(table)) {
      throw Error(ErrorCode::conflict, "the result is empty, so " + table.title() +
                                           " keeps its data; add --allow-empty to replace it all the same");
    }
  }

  const Node& node_;
  wire::RunJob request_;
  storage::CommitId commit_ = random_id();
  std::vector<engine::DeclaredColumn> targets_;
  bool committing_ = false;
};

class FolderOutput final : public JobOutput {
 public:
  explicit FolderOutput(const wire::RunJob& request)
      : draft_(fs::path(request.directory) / request.output.name) {
    if (request.mode != wire::OutputMode::fresh) {
      throw Error(ErrorCode::invalid, "--merge and --replace are for tables; an output folder must be new");
    }
  }

  void describe(engine::JobPlan& plan) const override {
    plan.writes_text = true;
    plan.output_stem = draft_.path() / "part-r-";
  }

  void accept(const std::vector<engine::DeclaredColumn>& /*targets*/) override {}

  void commit(std::vector<std::string> /*files*/) override {
    Environment::system().create(draft_.path() / "_SUCCESS")->sync();
    draft_.publish();
  }

 private:
  DraftFolder draft_;
};

}  // namespace

std::unique_ptr<JobOutput> JobOutput::open(const Node& node, const wire::RunJob& request) {
  if (request.output.format == "table") return std::make_unique<TableOutput>(node, request);
  if (request.output.format == "text") return std::make_unique<FolderOutput>(request);
  throw Error(ErrorCode::invalid,
              "a job writes to table:NAME or text:FOLDER, not to " + quote(request.output.format));
}

}  // namespace rowmill::actors
