#include "actors/daemon/job_run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "storage/filter/filter.hpp"

namespace rowmill::actors {
namespace {

constexpr uint32_t max_workers = 64;
constexpr uint32_t max_reducers = 1024;
constexpr size_t table_tasks_per_lane = 32;

void require(bool condition, const std::string& rule) {
  if (!condition) throw Error(ErrorCode::invalid, rule);
}

bool is_table(const wire::Location& location) { return location.format == "table"; }

void check_request(const wire::RunJob& request) {
  require(!request.inputs.empty(), "a job needs an input");
  require(request.workers >= 1 && request.workers <= max_workers,
          fmt::format("a job has 1 to {} workers", max_workers));
  require(request.reducers <= max_reducers, fmt::format("a job has at most {} reducers", max_reducers));
  require(request.mode <= wire::OutputMode::replace, "unknown output mode");
  require(!request.scan.reversed, "a job cannot scan in reverse");
  require(std::ranges::any_of(request.inputs, is_table) || request.scan == ScanSpec{},
          "scan options need a table as input");
  require(!std::ranges::all_of(request.inputs, is_table) || request.file_options.empty(),
          "file options need a file as input");
}

engine::JobPlan first_plan(const Node& node, const wire::RunJob& request) {
  const auto lanes = static_cast<uint32_t>((node.config.cores + request.workers - 1) / request.workers);
  engine::JobPlan plan{
      .setup = {.plugin = node.plugins.pin(loader::PluginKind::job, request.job),
                .parameters = request.parameters,
                .file_options = request.file_options,
                .combine = request.combine},
      .directory = request.directory,
      .scan = request.scan,
      .workers = request.workers,
      .lanes = lanes,
      .reducers = request.reducers != 0 ? request.reducers : std::min(lanes * request.workers, max_reducers)};
  for (const wire::Location& input : request.inputs) {
    plan.inputs.push_back({.name = input.name});
    if (is_table(input)) {
      node.catalog.usable(input.name);
    } else {
      plan.inputs.back().format = node.plugins.pin(loader::PluginKind::format, input.format);
    }
  }
  return plan;
}

}  // namespace

JobRun::JobRun(const Node& node, const wire::RunJob& request, wire::JobStatus& status, const Listen& listen)
    : node_(node), status_(status) {
  check_request(request);
  engine::JobPlan plan = first_plan(node_, request);
  output_ = JobOutput::open(node_, request);
  output_->describe(plan);
  progress_.resize(plan.workers);
  workers_.push_back(node_.workers.take(listen(0)));
  workers_.front()->send(wire::encode(0, PlanJob{plan}));
  for (uint32_t worker = 1; worker < plan.workers; ++worker)
    workers_.push_back(node_.workers.take(listen(worker)));
}

JobRun::~JobRun() {
  for (const auto& worker : workers_) worker->kill();
}

void JobRun::receive(uint32_t worker, const wire::Frame& frame) {
  if (frame.is<WorkerProgress>()) {
    auto progress = frame.as<WorkerProgress>();
    show(worker, progress.steps, std::move(progress.totals));
  } else if (frame.is<JobPlanned>()) {
    start(frame.as<JobPlanned>());
  } else if (frame.is<Mapped>()) {
    std::ranges::move(frame.as<Mapped>().samples, std::back_inserter(samples_));
    if (++answers_ == workers_.size()) shuffle();
  } else if (frame.is<Reduced>()) {
    auto reduced = frame.as<Reduced>();
    files_.merge(reduced.files);
    show(worker, progress_[worker].steps, std::move(reduced.totals));
    if (++answers_ == workers_.size()) commit();
  } else {
    const auto failure = frame.as<wire::Failure>();
    throw Error(failure.code, failure.message);
  }
}

void JobRun::start(JobPlanned planned) {
  engine::JobPlan& plan = planned.plan;
  planning_totals_ = std::move(planned.totals);
  reducers_ = plan.reducers;
  output_->accept(plan.declarations.targets);
  plan.scan.filters.insert(plan.scan.filters.begin(), plan.declarations.filters.begin(),
                           plan.declarations.filters.end());
  for (uint32_t input = 0; input < plan.inputs.size(); ++input) {
    if (!plan.inputs[input].format) add_table_tasks(plan, input);
  }
  std::ranges::stable_sort(plan.tasks, {}, &engine::Task::input);
  enter(wire::JobState::mapping, plan.tasks.size());

  StartJob order{.plan = std::move(plan)};
  for (const auto& worker : workers_) order.sockets.push_back(worker->socket());
  for (; order.worker < workers_.size(); ++order.worker) workers_[order.worker]->send(wire::encode(0, order));
}

void JobRun::add_table_tasks(engine::JobPlan& plan, uint32_t input) {
  const catalog::TablePtr table = node_.catalog.usable(plan.inputs[input].name);
  with_context(table->title(), [&] {
    check_scan(plan.scan, table->schema);
    for (const engine::DeclaredColumn& column : plan.declarations.columns)
      table->schema.at(column.name.family);
  });
  for (const auto& [column, type] : plan.declarations.columns) {
    if (type) table->check_type(column, *type);
  }

  const storage::Filter filter(plan.scan.filters);
  const KeyRange range = plan.scan.range.intersect(filter.bounds());
  const auto& snapshot = snapshots_.emplace_back(node_.catalog.snapshot(*table, range));
  plan.inputs[input].snapshot = storage::ship(*snapshot, range);
  const size_t pieces = size_t{plan.workers} * plan.lanes * table_tasks_per_lane;
  for (KeyRange& piece :
       filter.depends_on_earlier_rows() ? std::vector{range} : storage::cut_range(*snapshot, range, pieces)) {
    plan.tasks.push_back({.input = input, .range = std::move(piece)});
  }
}

void JobRun::shuffle() {
  const Shuffle order{engine::choose_bounds(std::move(samples_), reducers_)};
  enter(wire::JobState::reducing, order.bounds.size() + 1);
  for (const auto& worker : workers_) worker->send(wire::encode(0, order));
}

void JobRun::commit() {
  enter(wire::JobState::committing, 0);
  std::vector<std::string> files;
  for (const auto& [reducer, names] : files_) files.insert(files.end(), names.begin(), names.end());
  output_->commit(std::move(files));
  enter(wire::JobState::succeeded, 0);
}

void JobRun::show(uint32_t worker, uint64_t steps, engine::Tally::Totals totals) {
  progress_[worker] = {steps, std::move(totals)};
  engine::Tally::Totals sum = planning_totals_;
  uint64_t all_steps = 0;
  for (const WorkerProgress& progress : progress_) {
    sum.add(progress.totals);
    all_steps += progress.steps;
  }
  status_.done = std::min(all_steps - std::min(all_steps, earlier_steps_), status_.total);
  status_.counters = std::move(sum.counters);
  status_.notes = std::move(sum.notes);
}

void JobRun::enter(wire::JobState state, uint64_t total) {
  earlier_steps_ += status_.total;
  answers_ = 0;
  status_.state = state;
  status_.done = 0;
  status_.total = total;
}

}  // namespace rowmill::actors
