// The daemon's log, on standard error. Any thread may write.
#pragma once

#include <string_view>

namespace rowmill::actors {

// Call before the first line. A quiet log has warnings only.
void start_log(bool quiet);

void log_info(std::string_view line);
void log_warning(std::string_view line);

}  // namespace rowmill::actors
