// A job that needs a function which no library has.
#include <rowmill/abi.h>

extern "C" void function_that_is_nowhere(void* job);

static constexpr rowmill_job table{.destroy = function_that_is_nowhere};
ROWMILL_EXPORT_PLUGIN(ROWMILL_JOB_PLUGIN, "unlinked", rowmill_job, unlinked, table)
