// What goes into a run of the Tester, and what comes out.
#pragma once

#include <rowmill/tester/memory_table.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace rowmill {

// A record of a file: its fields. One that it lacks is absent.
using TestRecord = std::vector<std::string>;

// Whether a row passes the filters that the job has declared for that input, counted from 0.
using RowFilter = std::function<bool(uint32_t input, std::string_view row, Cells cells)>;

struct TestResult {
  // Output number `number` after the commit: what it held, with the job's puts and deletes applied.
  const MemoryTable& output(size_t number = 0) const { return outputs.at(number); }
  // What the job gave to `write` for that output.
  const std::vector<std::string>& lines(size_t number = 0) const { return written_lines.at(number); }
  // 0 if nothing was counted.
  int64_t counter(std::string_view name) const {
    const auto found = counters.find(name);
    return found == counters.end() ? 0 : found->second;
  }

  std::vector<MemoryTable> outputs;
  std::vector<std::vector<std::string>> written_lines;
  std::map<std::string, int64_t, std::less<>> counters;
  std::vector<std::string> notes;  // each once
  std::vector<std::string> log;
  std::vector<std::string> filters;  // that the job declared
};

namespace detail {

[[noreturn]] inline void refuse_test(const std::string& message) { throw Error(ErrorCode::invalid, message); }

using Strings = std::map<std::string, std::string, std::less<>>;

struct TestPlace {
  bool is_table() const { return format == "table"; }

  std::string format;
  std::string name;
  TestRecord header = {};
  std::vector<TestRecord> records = {};
};

struct TestCase {
  const MemoryTable& table(std::string_view name) const {
    if (const auto found = tables.find(name); found != tables.end()) return found->second;
    throw Error(ErrorCode::not_found, "no table " + quote(name) + "; give it to the tester with table()");
  }

  std::map<std::string, MemoryTable, std::less<>> tables;
  std::vector<TestPlace> inputs;
  std::vector<TestPlace> outputs;
  Strings parameters;
  Strings file_options;
  Strings side_files;  // their content
  RowFilter filter;
  size_t records_per_task = SIZE_MAX;
  uint32_t reducers = 1;
  bool combine = true;
};

}  // namespace detail
}  // namespace rowmill
