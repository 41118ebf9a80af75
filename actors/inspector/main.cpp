// rowmill-inspector: loads one plugin and asks it for its parameters, so that the daemon need not. report.hpp
// has what it reads and writes.
#include <link.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <set>

#include "actors/engine/job_instance.hpp"
#include "actors/inspector/report.hpp"
#include "kernel/base/environment.hpp"

namespace rowmill::actors {
namespace {

std::set<std::string> loaded_libraries() {
  std::set<std::string> paths;
  const auto add = [](dl_phdr_info* library, size_t /*size*/, void* found) {
    static_cast<std::set<std::string>*>(found)->emplace(library->dlpi_name);
    return 0;
  };
  ::dl_iterate_phdr(add, &paths);
  return paths;
}

void write_report(const InspectionReport& report) {
  const Buffer bytes = to_packed(report);
  if (::ftruncate(inspection_report_descriptor, 0) != 0 ||
      ::pwrite(inspection_report_descriptor, bytes.data(), bytes.size(), 0) < 0) {
    throw Error::from_errno("cannot write the report");
  }
}

void inspect(const InspectionRequest& request, InspectionReport& report) {
  std::set<std::string> known = loaded_libraries();
  known.insert(request.plugin.path);
  for (const loader::PluginLibrary& library : request.plugin.libraries) known.insert(library.path);

  const rowmill_job* job = nullptr;
  if (request.kind == loader::PluginKind::job) {
    job = &loader::load_job(request.plugin);
  } else if (request.kind == loader::PluginKind::format) {
    loader::load_format(request.plugin);
  } else {
    loader::load_gateway(request.plugin);
  }
  report.loads = true;
  std::ranges::set_difference(loaded_libraries(), known, std::back_inserter(report.found_libraries));
  if (job == nullptr) return;
  write_report(report);
  for (const auto& [name, fallback, help, is_side_file] : engine::describe_parameters(*job))
    report.parameters.push_back({name, fallback, help, is_side_file});
}

void run() {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{};
  ::setrlimit(RLIMIT_CORE, &no_core);
  const SharedBytes packed =
      Environment::system().map("/proc/self/fd/" + std::to_string(inspection_request_descriptor));
  const auto request = from_packed<InspectionRequest>(packed.bytes);
  InspectionReport report;
  try {
    inspect(request, report);
  } catch (const std::exception& failure) {
    report.problem = failure.what();
  }
  report.is_whole = true;
  write_report(report);
}

}  // namespace
}  // namespace rowmill::actors

int main() {
  try {
    rowmill::actors::run();
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "rowmill-inspector: %s; only rowmill's daemon starts this program\n",
                 failure.what());
    return 1;
  }
  ::_exit(0);  // the plugin's destructors are of no interest
}
