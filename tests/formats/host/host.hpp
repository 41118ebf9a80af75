// Drives the built format plugins and the import job through the C ABI, as the worker does.
#pragma once

#include <rowmill/error.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rowmill::test {

using Lines = std::vector<std::string>;
using Settings = std::map<std::string, std::string>;

struct Request {
  std::string format = "csv";
  Lines fields = {"0", "1"};  // numbers, or else names
  uint32_t expected_fields = 0;
  Settings options;
  uint64_t split_bytes = 4 << 20;
  size_t enough_records = SIZE_MAX;  // reading stops after the batch that has so many
};

struct Outcome {
  // Records, as their fields joined by '|' with '~' for an absent one; or cells, as "ROW F:Q[@TIME] VALUE".
  Lines lines;
  std::vector<uint64_t> positions;
  std::map<std::string, int64_t> counters;  // those that are not 0
  std::string notes;
  std::string error;
  std::optional<ErrorCode> error_code;
  size_t splits = 0;
};

Outcome read_path(const std::string& path, const Request& request);
Outcome read_bytes(std::string_view content, const Request& request = {});
std::string locate(const std::string& path, const std::string& format, uint64_t position);

// Imports CSV files with these contents. Every split has its own instance of the job.
Outcome run_import(const Lines& contents, const Settings& parameters, Request request = {});

}  // namespace rowmill::test
