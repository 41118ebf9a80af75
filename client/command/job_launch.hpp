// What the commands that start a job have in common.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/command/command.hpp"

namespace rowmill::command {

inline constexpr Parameter replace_options[] = {
    {"--replace", "", "Swap the table's whole content in one step"},
    {"--allow-empty", "", "Let an empty result replace a table that holds data"},
};

inline constexpr Parameter file_options[] = {
    {"--header", "", "Each file starts with a header"},
    {"--separator", "C", "The byte between fields, or tab"},
    {"--encoding", "NAME", "The files' encoding, as iconv names it"},
    {"--skip-bad-lines", "", "Count lines that cannot be read, and go on"},
};

inline constexpr Parameter resource_options[] = {
    {"--memory", "SIZE", "The job's memory, such as 256M; what does not fit goes to disk"},
    {"--workers", "N", "Worker processes (default 1)"},
    {"--timeout", "SECONDS", "Fail if one record takes this long (default 60; 0 for never)"},
};

// Reads the three lists above. File options go as typed: the format decodes their escapes.
wire::RunJob parse_job(const Arguments& arguments, wire::OutputMode usual_mode);

// Runs the job and prints its notes. Throws unless it succeeded.
wire::JobStatus carry_out(Invocation& call, wire::RunJob job);
// The same, but it returns as soon as the job is under way, which then goes on by itself.
wire::JobStatus start_detached(Invocation& call, wire::RunJob job);

// Throws if the job has ended without success.
void check_outcome(const wire::JobStatus& status);

std::string_view state_name(wire::JobState state);
std::string duration_of(const wire::JobStatus& status);
// jsonl has more fields than fit on a line for people.
void print_jobs(Output& output, const std::vector<wire::JobStatus>& jobs);

}  // namespace rowmill::command
