#pragma once

#include <rowmill/tester/test_input.hpp>
#include <rowmill/tester/test_instance.hpp>
#include <rowmill/tester/test_setup.hpp>

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace rowmill::detail {

// Map, combine, sort and reduce, one task after another and each with an instance of its own.
class TestRun {
 public:
  TestRun(const rowmill_job& job, const TestCase& test)
      : job_(job), test_(test), setup_(test), reducers_(test.reducers) {
    for (const TestPlace& output : test.outputs) {
      const bool exists = output.is_table() && test.tables.contains(output.name);
      result_.outputs.push_back(exists ? test.table(output.name) : MemoryTable());
    }
    result_.written_lines.resize(test.outputs.size());
  }

  TestResult run() && {
    const std::vector<TestDeclaration> declarations = construct().declarations();
    take_in(declarations);
    for (uint32_t input = 0; input < test_.inputs.size(); ++input) {
      const std::vector<InputRecord> records = TestInput(test_, input, declarations).read();
      for (std::span rest(records); !rest.empty();) {
        const size_t count = std::min(rest.size(), test_.records_per_task);
        map(input, rest.first(count));
        rest = rest.subspan(count);
      }
    }
    if (!has_shape(ROWMILL_MAP_ONLY)) {
      for (const std::vector<Group>& share : shuffle()) reduce(share);
    }
    return std::move(result_);
  }

 private:
  struct Group {
    std::string_view key;
    std::vector<rowmill_bytes> values;
  };

  TestInstance construct() { return {job_, setup_.with_reducers(reducers_), test_, result_}; }
  bool has_shape(rowmill_shape flag) const { return (shape_ & flag) != 0; }
  void count(const char* counter, size_t amount) {
    result_.counters[counter] += static_cast<int64_t>(amount);
  }

  void take_in(const std::vector<TestDeclaration>& declarations) {
    Strings parameters = test_.parameters;
    Strings side_files = test_.side_files;
    std::vector<bool> is_written(test_.outputs.size());
    for (const TestDeclaration& said : declarations) {
      if (said.kind == ROWMILL_PARAMETER) parameters.erase(said.name);
      if (said.kind == ROWMILL_SIDE_FILE) side_files.erase(said.name);
      if (said.kind == ROWMILL_FILTER) result_.filters.push_back(said.text);
      if (said.kind == ROWMILL_REDUCER_COUNT) reducers_ = said.number();
      if (said.kind == ROWMILL_SHAPE) shape_ = said.number();
      if (said.is_target()) is_written[said.place] = true;
    }
    if (!parameters.empty()) refuse_test("the job has no parameter " + quote(parameters.begin()->first));
    if (!side_files.empty()) refuse_test("the job has no side file " + quote(side_files.begin()->first));
    for (size_t output = 0; output < is_written.size(); ++output) {
      if (!is_written[output])
        refuse_test("the job declares nothing that it writes to " + quote(test_.outputs[output].name));
    }
    if (reducers_ == 0) refuse_test("a job needs a reducer");
  }

  void map(uint32_t input, std::span<const InputRecord> records) {
    ColumnBuilder keys;
    std::vector<ColumnBuilder> builders(records.front().slots.size());
    for (const InputRecord& record : records) {
      keys.add(record.key);
      for (size_t slot = 0; slot < builders.size(); ++slot)
        record.slots[slot] ? builders[slot].add(*record.slots[slot]) : builders[slot].add_absent();
    }
    ColumnView key_column = keys.view();
    std::vector<ColumnView> columns(builders.size());
    for (size_t slot = 0; slot < builders.size(); ++slot) columns[slot] = builders[slot].view();
    const rowmill_batch batch{
        keys.rows(),    static_cast<uint32_t>(columns.size()),
        columns.data(), nullptr,
        keys.rows(),    [](void* owner) { return static_cast<const ColumnView*>(owner); },
        &key_column,    nullptr};
    const TestPlace& place = test_.inputs[input];
    const rowmill_origin origin{input, place.is_table() ? to_abi("") : to_abi(place.name)};

    TestInstance task = construct();
    task.call({}, job_.begin, task.job(), uint32_t{ROWMILL_MAPPING}, map_tasks_++);
    task.call([&](uint32_t record) { return records[record].place; }, job_.map, task.job(), &batch, &origin);
    task.call({}, job_.end, task.job());
    count("MAP_INPUT_RECORDS", records.size());
    std::vector<EmittedRecord> emitted = task.take_emitted();
    if (test_.combine && job_.fold != nullptr) emitted = combine(task, emitted);
    emitted_.insert(emitted_.end(), emitted.begin(), emitted.end());
  }

  std::vector<EmittedRecord> combine(TestInstance& task, const std::vector<EmittedRecord>& records) {
    Strings totals;
    for (const auto& [key, value] : records) {
      const auto [total, is_new] = totals.try_emplace(key, value);
      char* const bytes = total->second.data();
      if (!is_new) task.call({}, job_.fold, &bytes, value.data(), uint32_t{1});
    }
    count("COMBINE_INPUT_RECORDS", records.size());
    count("COMBINE_OUTPUT_RECORDS", totals.size());
    std::vector<EmittedRecord> combined;
    for (const auto& [key, total] : totals) combined.push_back({key, total});
    return combined;
  }

  // Each reducer's groups. rowmill_shape in abi.h has the layout of the keys.
  std::vector<std::vector<Group>> shuffle() {
    std::vector<const EmittedRecord*> sorted(emitted_.size());
    for (size_t index = 0; index < sorted.size(); ++index) sorted[index] = &emitted_[index];
    std::sort(sorted.begin(), sorted.end(), [](const EmittedRecord* left, const EmittedRecord* right) {
      return left->key != right->key ? left->key < right->key : left < right;
    });
    std::vector<Group> groups;
    for (const EmittedRecord* record : sorted) {
      std::string_view key = record->key;
      if (has_shape(ROWMILL_SECONDARY_ORDER))
        key = key.substr(0, load<uint32_t>(key.data() + key.size() - sizeof(uint32_t)));
      if (groups.empty() || groups.back().key != key) groups.push_back({key, {}});
      groups.back().values.push_back(to_abi(record->value));
    }
    count("REDUCE_INPUT_RECORDS", emitted_.size());
    count("REDUCE_INPUT_GROUPS", groups.size());

    std::vector<std::vector<Group>> shares(reducers_);
    for (size_t index = 0; index < groups.size(); ++index) {
      Group& group = groups[index];
      size_t reducer = index * reducers_ / groups.size();
      if (has_shape(ROWMILL_PARTITIONED)) {
        reducer = __builtin_bswap16(load<uint16_t>(group.key.data()));
        group.key.remove_prefix(sizeof(uint16_t));
      }
      shares.at(reducer).push_back(std::move(group));
    }
    return shares;
  }

  void reduce(const std::vector<Group>& groups) {
    TestInstance task = construct();
    task.call({}, job_.begin, task.job(), uint32_t{ROWMILL_REDUCING}, reduce_tasks_++);
    for (const Group& group : groups) {
      const rowmill_bytes key = to_abi(group.key);
      const size_t end = group.values.size();
      const rowmill_groups given{1, &key, &end, group.values.data()};
      const auto locate = [&](uint32_t /*group*/) {
        task.call({}, job_.show_key, key);
        return "reducing key " + task.item();
      };
      task.call(locate, job_.reduce, task.job(), &given);
    }
    task.call({}, job_.end, task.job());
  }

  const rowmill_job& job_;
  const TestCase& test_;
  TestSetup setup_;
  uint32_t reducers_;
  uint32_t shape_ = 0;
  std::vector<EmittedRecord> emitted_;
  uint32_t map_tasks_ = 0;
  uint32_t reduce_tasks_ = 0;
  TestResult result_;
};

}  // namespace rowmill::detail
