#pragma once

#include <rowmill/abi.h>
#include <rowmill/column.hpp>
#include <rowmill/tester/test_case.hpp>

#include <algorithm>
#include <array>
#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace rowmill::detail {

// A rowmill_declaration that owns its text.
struct TestDeclaration {
  bool is_about(uint32_t input) const { return place == input || place == ROWMILL_EVERY_INPUT; }
  bool is_target() const {
    return kind == ROWMILL_WRITES_COLUMN || kind == ROWMILL_WRITES_FAMILY || kind == ROWMILL_WRITES_TABLE ||
           kind == ROWMILL_WRITES_LINES;
  }
  uint32_t number(size_t index = 0) const { return static_cast<uint32_t>(numbers.at(index)); }

  uint32_t kind = 0;
  uint32_t place = 0;
  std::string name;
  std::string text;
  std::array<int64_t, 3> numbers{};
};

struct EmittedRecord {
  std::string key;
  std::string value;
};

// One constructed job, and the host that it calls. What it writes, counts and logs goes into the result.
class TestInstance {
 public:
  TestInstance(const rowmill_job& job, const rowmill_job_setup& setup, const TestCase& test,
               TestResult& result)
      : test_(test), result_(result), instance_(nullptr, job.destroy) {
    void* instance = nullptr;
    const int status = job.create(&host_, &setup, &instance);
    instance_.reset(instance);
    check(status);
  }
  TestInstance(const TestInstance&) = delete;

  void* job() const { return instance_.get(); }
  const std::vector<TestDeclaration>& declarations() const { return declarations_; }
  std::vector<EmittedRecord> take_emitted() { return std::exchange(emitted_, {}); }

  // Says in words which record the call in progress blames.
  using Locate = std::function<std::string(uint32_t record)>;

  // Calls a function of the job's table with this host. Throws what the job threw.
  template <class Function, class... Arguments>
  void call(const Locate& locate, Function* function, Arguments... arguments) {
    pulse_.record = blamed_ = ROWMILL_NO_RECORD;
    try {
      check(function(&host_, arguments...));
    } catch (const Error& error) {
      if (!locate || blamed_ == ROWMILL_NO_RECORD) throw;
      throw error.within(locate(blamed_));
    }
  }

  // The last that the job gave.
  const std::string& item() const { return item_; }

 private:
  // No exception may cross the ABI, so the first waits for the end of the call.
  template <auto Member, class... Arguments>
  static int attempt(void* self, Arguments... arguments) noexcept {
    auto& instance = *static_cast<TestInstance*>(self);
    try {
      (instance.*Member)(arguments...);
      return 0;
    } catch (...) {
      if (!instance.failure_) instance.failure_ = std::current_exception();
      return 1;
    }
  }

  template <auto Member, class... Arguments>
  static void tell(void* self, Arguments... arguments) noexcept {
    attempt<Member>(self, arguments...);
  }

  void check(int status) {
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    if (status != 0) throw Error(ErrorCode::failed, "the job failed and gave no reason");
  }

  void fail(rowmill_bytes message) {
    blamed_ = pulse_.record;
    throw Error(ErrorCode::failed, std::string(view(message)));
  }

  void note(rowmill_bytes text) {
    std::vector<std::string>& notes = result_.notes;
    if (std::find(notes.begin(), notes.end(), view(text)) == notes.end()) notes.emplace_back(view(text));
  }

  void log(rowmill_bytes line) { result_.log.emplace_back(view(line)); }
  void count(rowmill_bytes counter, int64_t amount) {
    result_.counters[std::string(view(counter))] += amount;
  }
  void take_item(rowmill_bytes text, uint64_t /*size*/) { item_ = view(text); }

  void declare(const rowmill_declaration* given) {
    const TestDeclaration& said = declarations_.emplace_back(
        TestDeclaration{given->kind, given->place, std::string(view(given->name)),
                        std::string(view(given->text)), std::to_array(given->numbers)});
    if (said.kind == ROWMILL_LOOKS_UP) lookups_.emplace_back(&test_.table(said.name), said.number());
    if (said.is_target()) add_target(said);
  }

  void add_target(const TestDeclaration& said) {
    Target& target = targets_.emplace_back(Target{said.kind == ROWMILL_WRITES_LINES, std::nullopt});
    MemoryTable& table = result_.outputs.at(said.place);
    if (target.is_lines && test_.outputs[said.place].is_table())
      throw Error(ErrorCode::invalid,
                  "the job writes lines, which a table cannot hold; call output_folder()");
    if (said.kind == ROWMILL_WRITES_COLUMN) {
      target.name = ColumnChoice::one(said.name);
      if (!said.text.empty()) table.declare_type(said.name, parse_type(said.text));
    } else if (said.kind == ROWMILL_WRITES_FAMILY) {
      target.name.emplace(said.name);
      if (target.name->qualifier)
        throw Error(ErrorCode::invalid, quote(said.name) + " is not a family's name");
      if (said.number() != 0) table.family(said.name, {said.number(0), said.number(1), said.number(2)});
    }
  }

  void take_batch(const rowmill_batch* batch) {
    const std::unique_ptr<void, void (*)(void*)> owner(batch->owner, batch->release);
    for (uint32_t row = 0; row < batch->rows; ++row) {
      emitted_.push_back(
          {std::string(value_at(batch->columns[0], row)), std::string(value_at(batch->columns[1], row))});
    }
  }

  void take_cells(const rowmill_cells* given) {
    const std::unique_ptr<void, void (*)(void*)> owner(given->owner, given->release);
    const std::string_view data(given->data, given->data_size);
    for (const rowmill_cell& written : std::span(given->cells, given->count)) {
      const Target& target = targets_.at(written.target);
      Cell cell{{},
                data.substr(written.value_begin + written.value_size, written.qualifier_size),
                data.substr(written.value_begin, written.value_size),
                written.timestamp,
                static_cast<CellKind>(written.kind)};
      if (target.is_lines) {
        result_.written_lines[given->output].emplace_back(cell.value);
        continue;
      }
      if (cell.kind != CellKind::put && !test_.outputs[given->output].is_table())
        throw Error(ErrorCode::invalid, "the job deletes, which needs a table as its output");
      if (target.name) cell.family = target.name->family;
      if (target.name && target.name->qualifier) cell.qualifier = *target.name->qualifier;
      result_.outputs[given->output].apply(data.substr(written.row_begin, written.row_size), cell);
    }
  }

  void look_up(rowmill_lookup* lookup) {
    const auto [table, versions] = lookups_.at(lookup->table);
    MemoryScan scan{std::string(view(lookup->start)), std::string(view(lookup->stop)), {}, versions};
    if (lookup->column.size > 0) scan.columns.emplace_back(view(lookup->column));
    found_.clear();
    lookup->row = {};
    table->scan(scan, [&](std::string_view row, const std::vector<Cell>& cells) {
      lookup->row = to_abi(row);
      for (const Cell& cell : cells) append_cell(found_, cell);
      return false;
    });
    lookup->cells = to_abi(found_.view());
  }

  struct Target {
    bool is_lines;
    std::optional<ColumnChoice> name;  // nothing for a whole table
  };

  const TestCase& test_;
  TestResult& result_;
  rowmill_pulse pulse_{ROWMILL_NO_RECORD, 0, 0};
  rowmill_host host_{.self = this,
                     .pulse = &pulse_,
                     .fail = tell<&TestInstance::fail>,
                     .note = tell<&TestInstance::note>,
                     .log = tell<&TestInstance::log>,
                     .count = tell<&TestInstance::count>,
                     .declare = tell<&TestInstance::declare>,
                     .item = tell<&TestInstance::take_item>,
                     .batch = attempt<&TestInstance::take_batch>,
                     .cells = attempt<&TestInstance::take_cells>,
                     .look_up = attempt<&TestInstance::look_up>};
  std::vector<TestDeclaration> declarations_;
  std::vector<Target> targets_;
  std::vector<std::pair<const MemoryTable*, uint32_t>> lookups_;  // with the versions to read
  std::vector<EmittedRecord> emitted_;
  Buffer found_;
  std::string item_;
  std::exception_ptr failure_;
  uint32_t blamed_ = ROWMILL_NO_RECORD;
  std::unique_ptr<void, void (*)(void*)> instance_;
};

}  // namespace rowmill::detail
