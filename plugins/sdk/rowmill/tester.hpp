// Runs a job in memory, with no store and no daemon, through the functions that a worker calls. It needs no
// test framework and fits any. docs/plugins.md is the guide.
//
//   rowmill::Tester tester = rowmill::Tester::of<WordCount>();
//   tester.input_lines({"to be or", "not to be"});
//   const rowmill::TestResult result = tester.run();
//   assert(result.output().get<int32_t>("be", "cf:count") == 2);
#pragma once

#include <rowmill/job.hpp>
#include <rowmill/tester/test_run.hpp>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace rowmill {

class Tester {
 public:
  template <class Job>
  static Tester of() {
    return Tester(detail::JobAdapter<Job>::table());
  }
  explicit Tester(const rowmill_job& job) : job_(job) {}

  // The table of that name, made if it is missing: for a lookup, an input or an output.
  MemoryTable& table(const std::string& name) { return test_.tables[name]; }

  // Each of these adds an --input.

  MemoryTable& input_table(const std::string& name = "input") {
    test_.inputs.push_back({"table", name});
    return table(name);
  }

  // A text file.
  Tester& input_lines(const std::vector<std::string>& lines, std::string file = "input.txt") {
    detail::TestPlace& input = test_.inputs.emplace_back(detail::TestPlace{"text", std::move(file)});
    for (const std::string& line : lines) input.records.push_back({line});
    return *this;
  }

  // A TSV file. With a `header` it is read as with --header.
  Tester& input_records(std::vector<TestRecord> records, TestRecord header = {},
                        std::string file = "input.tsv") {
    if (!header.empty()) file_option("header", "true");
    test_.inputs.push_back({"tsv", std::move(file), std::move(header), std::move(records)});
    return *this;
  }

  // Each of these adds an --output. With neither, there is one table.

  // What it holds stays, as with --merge. It may be an input too.
  MemoryTable& output_table(const std::string& name = "output") {
    test_.outputs.push_back({"table", name});
    return table(name);
  }

  Tester& output_folder(std::string name = "output") {
    test_.outputs.push_back({"text", std::move(name)});
    return *this;
  }

  // -D NAME=VALUE.
  Tester& param(const std::string& name, std::string value) {
    test_.parameters[name] = std::move(value);
    return *this;
  }

  // --file NAME=PATH, for a file with this content.
  Tester& side_file(const std::string& name, std::string content) {
    test_.side_files[name] = std::move(content);
    return *this;
  }

  // Only for Setup::file_option to see.
  Tester& file_option(const std::string& name, std::string value) {
    test_.file_options[name] = std::move(value);
    return *this;
  }

  // On by default. A job must give the same result either way.
  Tester& combiner(bool on) {
    test_.combine = on;
    return *this;
  }

  // One by default.
  Tester& reducers(uint32_t count) {
    test_.reducers = count;
    return *this;
  }

  // By default each input is one map task.
  Tester& records_per_task(size_t count) {
    test_.records_per_task = std::max<size_t>(count, 1);
    return *this;
  }

  // The filter language is the store's, so a job that declares a filter is refused unless one of these is
  // called.

  Tester& filter_rows(RowFilter passes) {
    test_.filter = std::move(passes);
    return *this;
  }

  // Every row reaches map.
  Tester& ignore_filters() {
    return filter_rows([](uint32_t /*input*/, std::string_view /*row*/, Cells /*cells*/) { return true; });
  }

  // Changes nothing here, so it can be called again. A failure of the job is an Error that names the record.
  TestResult run() const {
    if (test_.inputs.empty())
      throw Error(ErrorCode::invalid, "a job needs an input; call input_table, input_lines or input_records");
    detail::TestCase test = test_;
    if (test.outputs.empty()) test.outputs.push_back({"table", "output"});
    return detail::TestRun(job_, test).run();
  }

 private:
  rowmill_job job_;
  detail::TestCase test_;
};

}  // namespace rowmill
