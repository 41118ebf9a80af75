#include "actors/daemon/plugin_inspection.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "actors/daemon/memory_file.hpp"
#include "kernel/base/descriptor.hpp"
#include "kernel/base/environment.hpp"
#include "kernel/base/installation.hpp"
#include "kernel/base/process.hpp"

namespace rowmill::actors {
namespace {

constexpr int patience_seconds = 5;
// The machine may only have been busy.
constexpr int64_t hang_remembered_milliseconds = 10 * 60 * 1000;
constexpr size_t most_at_once = 8;

// Returns the child's status, or nothing if it had to be killed. Whatever it has started goes too.
std::optional<int> await_end(pid_t child) {
  const Descriptor process(static_cast<int>(::syscall(SYS_pidfd_open, child, 0)));
  pollfd end{.fd = process.get(), .events = POLLIN};
  const bool ended = TEMP_FAILURE_RETRY(::poll(&end, 1, patience_seconds * 1000)) > 0;
  ::kill(-child, SIGKILL);
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(child, &status, 0));
  return ended ? std::optional(status) : std::nullopt;
}

void run_inspector(const InspectionRequest& request, Inspection& inspection) {
  Environment& system = Environment::system();
  const MemoryFile question;
  const MemoryFile answer;
  system.create(question.path())->append(to_packed(request).view());
  const std::optional<int> status =
      await_end(launch({.program = inspector_program(),
                        .descriptors = {{STDERR_FILENO, STDERR_FILENO},
                                        {inspection_request_descriptor, question.descriptor()},
                                        {inspection_report_descriptor, answer.descriptor()}},
                        .new_session = true}));

  InspectionReport& report = inspection.report;
  if (const SharedBytes packed = system.map(answer.path()); !packed.bytes.empty())
    report = from_packed<InspectionReport>(packed.bytes);
  if (!report.is_whole) {
    report.problem = fmt::format("{} {}", report.loads ? "its constructor" : "loading it",
                                 status ? "ended with " + describe_exit(*status)
                                        : fmt::format("took more than {} seconds", patience_seconds));
  }
  // Any other failure is quick to repeat, and installing a library may mend it.
  if (!status) inspection.valid_until = system.now_milliseconds() + hang_remembered_milliseconds;
  if (report.problem.empty()) inspection.valid_until = INT64_MAX;
}

Inspection inspect_one(loader::PluginIndex& index, const loader::PluginIndex::Entry& plugin) {
  Inspection inspection;
  const auto depend_on = [&](const std::string& file) {
    inspection.sources[file] = loader::FileStamp::of(file);
  };
  try {
    const loader::PrivateCopy copy = index.copy_of(plugin.path);
    inspection.sources = copy.sources();
    depend_on(inspector_program());
    InspectionRequest request{plugin.label->kind, copy.file_of(*plugin.label)};
    request.plugin.origin = "it";
    run_inspector(request, inspection);
    std::ranges::for_each(inspection.report.found_libraries, depend_on);
  } catch (const std::exception& failure) {
    inspection.report = {.problem = failure.what()};
    inspection.valid_until = 0;
  }
  return inspection;
}

}  // namespace

wire::PluginInfo Inspection::describe(const loader::PluginIndex::Entry& plugin) const {
  wire::PluginInfo info{.path = plugin.path, .problem = plugin.problem, .parameters = report.parameters};
  if (plugin.label) {
    info.name = plugin.label->name;
    info.kind = loader::kind_name(plugin.label->kind);
  }
  if (!report.problem.empty()) {
    const char* start = report.loads ? "it may run, but its parameters are unknown: given nothing, " : "";
    info.problem = start + report.problem;
  }
  return info;
}

std::vector<Inspection> inspect(loader::PluginIndex& index,
                                const std::vector<loader::PluginIndex::Entry>& plugins) {
  std::vector<Inspection> inspections(plugins.size());
  std::atomic<size_t> taken = 0;
  const auto work = [&] {
    for (size_t next = 0; (next = taken++) < plugins.size();)
      inspections[next] = inspect_one(index, plugins[next]);
  };
  std::vector<std::jthread> threads;
  while (threads.size() < std::min(plugins.size(), most_at_once)) threads.emplace_back(work);
  threads.clear();
  return inspections;
}

}  // namespace rowmill::actors
