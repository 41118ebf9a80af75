// A job with parameters of each kind. A test changes its name and its mood in the built file.
#include <rowmill/abi.h>
#include <rowmill/bytes.hpp>

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>

namespace {

const char* volatile mood = "mood:calm";

bool feels(std::string_view what) { return std::string_view(mood).substr(5) == what; }

[[gnu::constructor]] void on_load() {
  if (const char* tally = std::getenv("MOODY_LOADS")) std::ofstream(tally, std::ios::app) << 'x';
  if (feels("dies")) std::raise(SIGKILL);
  while (feels("hang")) ::pause();
}

int create(const rowmill_host* host, const rowmill_job_setup* /*setup*/, void** /*job*/) {
  using rowmill::to_abi;
  if (feels("late")) std::raise(SIGKILL);
  for (const rowmill_declaration& declaration :
       {rowmill_declaration{ROWMILL_PARAMETER, 0, to_abi("year"), to_abi("2018"),
                            to_abi("a \"year\"\tor so")},
        rowmill_declaration{ROWMILL_PARAMETER, 0, to_abi("key"), {}, to_abi("the key"), {1}},
        rowmill_declaration{ROWMILL_SIDE_FILE, 0, to_abi("stop"), {}, to_abi("stop words")}}) {
    host->declare(host->self, &declaration);
  }
  return 0;
}

constexpr rowmill_job table{.create = create, .destroy = [](void* /*job*/) {}};

}  // namespace

ROWMILL_EXPORT_PLUGIN(ROWMILL_JOB_PLUGIN, "moody", rowmill_job, moody, table)
