#include "actors/daemon/job_output.hpp"

#include <fmt/format.h>

#include <set>

#include "actors/daemon/job_board.hpp"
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

// It changes when the node drops out of its cluster, and again when it comes back.
uint64_t lease_of(const Node& node) {
  if (node.cluster == nullptr) return 0;
  const cluster::ViewPtr view = node.cluster->mirror().view();
  return view->is_up(node.cluster->self()) ? view->up.at(node.cluster->self()).since : 0;
}

class TableOutput final : public JobOutput {
 public:
  TableOutput(const Node& node, const wire::RunJob& request, const JobEntry& entry)
      : node_(node), request_(request), entry_(entry), commit_(entry.job.commit) {
    std::set<std::string_view> names;
    for (const wire::Location& output : request.outputs) {
      check_table_name(output.name);
      if (!names.insert(plain_table_name(output.name)).second)
        throw Error(ErrorCode::invalid, "table " + quote(output.name) + " is given twice as an output");
      const std::string prefix = storage::Store::segment_prefix(commit_);
      stems_.push_back(node_.store.segment_folder() / fmt::format("{}{:02}-", prefix, tables_.size()));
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

  std::vector<std::string> commit(const Parts& parts, Holders holders) override {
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
      if (has_timestamps) result.versions = count_versions(result, files, holders);
      commit.tables.push_back(
          {.name = result.name,
           .segments = std::move(files),
           .replace = request_.mode == wire::OutputMode::replace,
           .admit = [this, &result](const Table* table) { return admit(result, table); }});
    }
    commit.holders = std::move(holders);
    if (node_.board != nullptr) {
      node_.board->records().join_decision(entry_, commit);
    } else {
      node_.history.save();  // so that the next daemon knows whose commit it is
    }
    committing_ = true;
    const std::optional<Error> failure = storage::attempt([&] { node_.catalog.commit(commit); });
    // A cluster gives up the commits of a node whose lease has run out.
    if (failure) throw lease_of(node_) == lease_ ? *failure : Error(ErrorCode::unavailable, failure->what());
    return notes_;
  }

 private:
  void add(const std::vector<engine::Target>& targets) {
    for (const engine::Target& target : targets) {
      if (!target.name.family.empty()) tables_.at(target.output).targets.push_back(target);
    }
  }

  // It brings the files here, where they stay for the commit.
  std::map<std::string, uint32_t> count_versions(const TableResult& result,
                                                 const std::vector<std::string>& files,
                                                 Holders& holders) const {
    Environment& system = Environment::system();
    std::vector<std::shared_ptr<const storage::Segment>> segments;
    segments.reserve(files.size());
    for (const std::string& file : files) {
      const fs::path path = node_.store.segment_folder() / file;
      if (const auto holder = holders.extract(file))
        node_.cluster->files().fetch(holder.mapped(), node_.cluster->files().name_of(path), path, true);
      segments.push_back(storage::Segment::open(system, path));
    }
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
  const JobEntry& entry_;
  storage::CommitId commit_;
  uint64_t lease_ = lease_of(node_);
  std::vector<TableResult> tables_;
  std::vector<std::string> notes_;
  bool committing_ = false;
};

// The job's record is saved before each step, so that the next supervisor can clear up after this one.
class FolderOutput final : public JobOutput {
 public:
  FolderOutput(const Node& node, const JobEntry& entry) : node_(node), entry_(entry) {
    if (node_.board == nullptr) node_.history.save();
    stems_.push_back(draft_.emplace(entry.job.folder, entry.job.commit).path() / attempt_stem);
  }

  void accept(const std::vector<engine::Target>& /*targets*/) override {}

  std::vector<std::string> commit(const Parts& parts, Holders holders) override {
    for (const auto& [number, part] : parts) {
      for (const std::string& file : part.outputs.front().files) gather(file, holders);
    }
    if (node_.board != nullptr) {
      node_.board->records().save(entry_);
    } else {
      node_.history.save();
    }
    Environment::system().create(draft_->path() / "_SUCCESS")->sync();
    draft_->publish();
    return {};
  }

 private:
  static constexpr std::string_view attempt_stem = "attempt-";

  // attempt-7-r-00001 becomes part-r-00001.
  void gather(const std::string& file, const Holders& holders) const {
    const fs::path target = draft_->path() / ("part" + file.substr(file.find('-', attempt_stem.size())));
    if (const auto holder = holders.find(file); holder != holders.end()) {
      node_.cluster->files().fetch(holder->second, JobHosting::folder_for(entry_.job.commit) / file, target,
                                   true);
    } else {
      Environment::system().rename(draft_->path() / file, target);
    }
  }

  const Node& node_;
  const JobEntry& entry_;
  std::optional<DraftFolder> draft_;
};

}  // namespace

std::unique_ptr<JobOutput> JobOutput::open(const Node& node, const wire::RunJob& request,
                                           const JobEntry& entry) {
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
  if (entry.job.folder.empty()) return std::make_unique<TableOutput>(node, request, entry);
  require(request.mode == wire::OutputMode::fresh,
          "--merge and --replace are for tables; an output folder must be new");
  return std::make_unique<FolderOutput>(node, entry);
}

}  // namespace rowmill::actors
