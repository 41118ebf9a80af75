#include "actors/daemon/job_output.hpp"

#include <fmt/format.h>

#include <set>

#include "actors/daemon/log.hpp"
#include "kernel/base/draft_folder.hpp"
#include "storage/scan/version_count.hpp"

namespace rowmill::actors {
namespace {

namespace fs = std::filesystem;
using catalog::Table;

constexpr size_t max_outputs = 64;

// What a job does to one table.
struct TableResult {
  std::string name;
  std::vector<engine::Target> targets;
  std::map<std::string, uint32_t> versions;  // by family: the most that one column got, if more than one
  bool is_empty = false;                     // it has no put
};

class TableOutput final : public JobOutput {
 public:
  TableOutput(const Node& node, const wire::RunJob& request, storage::CommitId commit)
      : node_(node), request_(request), commit_(commit) {
    std::set<std::string_view> names;
    for (const wire::Location& output : request.outputs) {
      check_table_name(output.name);
      if (!names.insert(plain_table_name(output.name)).second)
        throw Error(ErrorCode::invalid, "table " + quote(output.name) + " is given twice as an output");
      const std::string prefix = storage::Store::segment_prefix(commit_);
      stems_.push_back(node_.store.segment_folder() / fmt::format("{}{:02}", prefix, tables_.size()));
      tables_.push_back({output.name});
    }
    node_.catalog.begin(commit_);
  }

  ~TableOutput() override {
    try {
      if (!committing_) node_.catalog.abort(commit_);
    } catch (const std::exception& failure) {
      log_warning(fmt::format("a failed job's files stay until the next start: {}", failure.what()));
    }
  }

  void accept(const std::vector<engine::Target>& targets) override {
    add(targets);
    for (const TableResult& result : tables_) admit(result, node_.catalog.find(result.name).get());
  }

  std::vector<std::string> commit(const Parts& parts) override {
    for (const auto& [number, part] : parts) add(part.late_targets);
    catalog::Commit commit{.id = commit_, .keeps_decision = true};
    for (TableResult& result : tables_) {
      std::vector<std::string> files;
      bool has_timestamps = false;
      result.is_empty = true;
      for (const auto& [number, part] : parts) {
        const engine::Sink::Written& written = part.outputs.at(commit.tables.size());
        files.insert(files.end(), written.files.begin(), written.files.end());
        result.is_empty &= !written.has_puts;
        has_timestamps |= written.has_timestamps;
      }
      if (has_timestamps) result.versions = count_versions(result, files);
      commit.tables.push_back(
          {.name = result.name,
           .segments = std::move(files),
           .replace = request_.mode == wire::OutputMode::replace,
           .admit = [this, &result](const Table* table) { return admit(result, table); }});
    }
    node_.history.save();  // so that the next daemon knows whose commit it is
    committing_ = true;
    node_.catalog.commit(commit);
    return notes_;
  }

 private:
  void add(const std::vector<engine::Target>& targets) {
    for (const engine::Target& target : targets) {
      if (!target.name.family.empty()) tables_.at(target.output).targets.push_back(target);
    }
  }

  std::map<std::string, uint32_t> count_versions(const TableResult& result,
                                                 const std::vector<std::string>& files) const {
    Environment& system = Environment::system();
    std::vector<std::shared_ptr<const storage::Segment>> segments;
    segments.reserve(files.size());
    for (const std::string& file : files)
      segments.push_back(storage::Segment::open(system, node_.store.segment_folder() / file));
    std::vector<std::string> families(result.targets.size());
    std::ranges::transform(result.targets, families.begin(),
                           [](const engine::Target& target) { return target.name.family; });
    return storage::count_versions(segments, families, system.now_milliseconds());
  }

  // The schema that the table has with the job's output in it.
  Schema admit(const TableResult& result, const Table* existing) {
    Table table = existing != nullptr ? *existing : Table{.name = result.name};
    table.check_enabled();
    if (existing != nullptr) check_mode(table, result.is_empty);
    const bool adds_families =
        existing == nullptr || request_.add_families || request_.mode == wire::OutputMode::replace;
    std::set<std::string> unsettled;  // new families whose versions the job has not given
    for (const engine::Target& target : result.targets) {
      const std::string& name = target.name.family;
      if (!adds_families) with_context(table.title(), [&] { table.schema.at(name); });
      if (table.schema.find(name) == nullptr) unsettled.insert(name);
      Family& family = table.schema.ensure(name);
      if (target.settings && unsettled.erase(name) != 0) {
        auto types = std::move(family.types);
        family = *target.settings;
        family.types = std::move(types);
      }
      if (!target.type) continue;
      table.check_type(target.name, *target.type);
      family.types[*target.name.qualifier] = *target.type;
    }
    for (const auto& [name, written] : result.versions) {
      uint32_t& kept = table.schema.ensure(name).versions;
      if (unsettled.contains(name)) kept = written;
      if (kept >= written) continue;
      notes_.push_back(fmt::format("a column of family {} got {} versions, of which {} keeps the newest {}",
                                   quote(name), written, table.title(), kept));
    }
    if (result.is_empty && table.schema.families.empty())
      throw Error(ErrorCode::invalid,
                  "the result is empty, and so names no family to make " + table.title() + " with");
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
  const wire::RunJob& request_;
  storage::CommitId commit_;
  std::vector<TableResult> tables_;
  std::vector<std::string> notes_;
  bool committing_ = false;
};

// The history is saved before each step, so that the next daemon can clear up after this one.
class FolderOutput final : public JobOutput {
 public:
  FolderOutput(JobHistory& history, const JobRecord& job) : history_(history) {
    history_.save();
    stems_.push_back(draft_.emplace(job.folder, job.commit).path() / "part-");
  }

  void accept(const std::vector<engine::Target>& /*targets*/) override {}

  std::vector<std::string> commit(const Parts& /*parts*/) override {
    history_.save();
    Environment::system().create(draft_->path() / "_SUCCESS")->sync();
    draft_->publish();
    return {};
  }

 private:
  JobHistory& history_;
  std::optional<DraftFolder> draft_;
};

}  // namespace

std::unique_ptr<JobOutput> JobOutput::open(const Node& node, const wire::RunJob& request,
                                           const JobRecord& job) {
  const auto require = [](bool condition, const std::string& rule) {
    if (!condition) throw Error(ErrorCode::invalid, rule);
  };
  require(!request.outputs.empty() && request.outputs.size() <= max_outputs,
          fmt::format("a job has 1 to {} outputs", max_outputs));
  for (const wire::Location& output : request.outputs) {
    require(output.format == "table" || output.format == "text",
            "a job writes to table:NAME or text:FOLDER, not to " + quote(output.format));
    require(output.format == "table" || request.outputs.size() == 1,
            "several outputs must all be tables, since only those can be committed together");
  }
  if (job.folder.empty()) return std::make_unique<TableOutput>(node, request, job.commit);
  require(request.mode == wire::OutputMode::fresh,
          "--merge and --replace are for tables; an output folder must be new");
  return std::make_unique<FolderOutput>(node.history, job);
}

void JobOutput::keep_only(const Parts& parts) const {
  std::set<std::string> kept;
  for (const auto& [number, part] : parts) {
    for (const engine::Sink::Written& written : part.outputs)
      kept.insert(written.files.begin(), written.files.end());
  }
  Environment& files = Environment::system();
  for (const fs::path stem : stems_) {
    for (const std::string& name : files.list(stem.parent_path())) {
      if (name.starts_with(stem.filename().string()) && !kept.contains(name))
        files.remove(stem.parent_path() / name);
    }
  }
}

}  // namespace rowmill::actors
