#pragma once

#include <rowmill/abi.h>
#include <rowmill/code_counts.hpp>
#include <rowmill/emitter.hpp>
#include <rowmill/output.hpp>
#include <rowmill/plugin.hpp>
#include <rowmill/row.hpp>
#include <rowmill/setup.hpp>

#include <numeric>
#include <type_traits>
#include <vector>

namespace rowmill::detail {

// What a job has, and the defaults of what it lacks.
template <class Job>
struct JobTraits {
  static constexpr bool reduces = requires { typename Job::Value; };
  static constexpr bool combines = requires { typename Job::Combiner; };

  static auto find_value() {
    if constexpr (reduces)
      return std::type_identity<typename Job::Value>();
    else
      return std::type_identity<Nothing>();
  }
  static auto find_key() {
    if constexpr (requires { typename Job::Key; })
      return std::type_identity<typename Job::Key>();
    else
      return std::type_identity<std::string_view>();
  }
  static auto find_order() {
    if constexpr (requires { typename Job::Order; })
      return std::type_identity<typename Job::Order>();
    else
      return std::type_identity<void>();
  }
};

template <class Job, class Out>
concept SetsUp = requires(Job job, Out out) { job.setup(out); };
template <class Job, class Out>
concept CleansUp = requires(Job job, Out out) { job.cleanup(out); };

struct OptionalMembers {
  int setup, cleanup, partition;
};

// A name is ambiguous in this if the job has it too, even where that member is private or overloaded.
template <class Job>
struct NameProbe : std::conditional_t<std::is_final_v<Job>, Nothing, Job>, OptionalMembers {};

// The C ABI of a job, with its map and reduce inlined into the loop over a batch.
template <class Job>
class JobAdapter {
 public:
  static constexpr rowmill_job table() {
    rowmill_job functions{
        value_width<Value>, create, release<JobAdapter>, begin, end, map, nullptr, nullptr, show};
    if constexpr (Traits::reduces) functions.reduce = reduce;
    if constexpr (Traits::combines && is_plain) functions.fold = fold<typename Job::Combiner>;
    return functions;
  }

 private:
  using Traits = JobTraits<Job>;
  using Value = typename decltype(Traits::find_value())::type;
  using Key = typename decltype(Traits::find_key())::type;
  using Order = typename decltype(Traits::find_order())::type;
  using JobEmitter = Emitter<Value, Key, Order>;

  static constexpr bool is_plain = value_width<Value> != 0;
  static constexpr bool maps_to_output =
      !Traits::reduces || requires(Job job, const Row& row, Output out) { job.map(row, out); };

  static_assert(
      Traits::reduces || !requires { &Job::reduce; }, "a job with a reduce needs `using Value = ...`");
  static_assert(
      SetsUp<Job, JobEmitter> || SetsUp<Job, Output> || requires { &NameProbe<Job>::setup; },
      "setup must be public, and take the job's Emitter& or an Output&");
  static_assert(
      CleansUp<Job, JobEmitter> || CleansUp<Job, Output> || requires { &NameProbe<Job>::cleanup; },
      "cleanup must be public, and take the job's Emitter& or an Output&");

  static constexpr bool partitions = requires(Job job, Key key) { job.partition(key, uint32_t{}); };
  static_assert(
      partitions || requires { &NameProbe<Job>::partition; },
      "partition must be public, and take a Key and the number of reducers");

  JobAdapter(const rowmill_host* host, const rowmill_job_setup& given)
      : declared_{.host = host,
                  .places = {given.inputs, given.input_count},
                  .outputs = static_cast<uint32_t>(given.output_count),
                  .reducers = given.reducers,
                  .map_only = !Traits::reduces},
        job_([&] {
          Setup setup(given, declared_);
          return Job(setup);
        }()),
        emitter_(declared_),
        output_(declared_) {
    if (declared_.map_only && !maps_to_output)
      throw Error(ErrorCode::invalid, "to skip its reduce, the job needs a map that takes an Output");
    if constexpr (Traits::combines) {
      if (given.combine != 0) emitter_.totals_.template combine_with<typename Job::Combiner>();
    }
    choose_partitioner();
    declare_shape();
  }

  void choose_partitioner() {
    if constexpr (partitions) {
      emitter_.partition_ = [this](Lent<Key> key) {
        return static_cast<int64_t>(job_.partition(Key(key), declared_.reducers));
      };
    } else if (declared_.partitioner) {
      emitter_.partition_ = [this](Lent<Key> key) {
        partitioned_key_.clear();
        append_key(partitioned_key_, key, true);
        return declared_.partitioner(partitioned_key_.view(), declared_.reducers);
      };
    }
  }

  void declare_shape() const {
    const bool keeps_state = declared_.map_only ? SetsUp<Job, Output> || CleansUp<Job, Output>
                                                : SetsUp<Job, JobEmitter> || CleansUp<Job, JobEmitter>;
    const int64_t shape = (declared_.map_only ? ROWMILL_MAP_ONLY : 0) |
                          (keeps_state || declared_.whole_files ? ROWMILL_TASK_STATE : 0) |
                          (declared_.whole_files ? ROWMILL_WHOLE_FILES : 0) |
                          (emitter_.partition_ ? ROWMILL_PARTITIONED : 0) |
                          (std::is_void_v<Order> ? 0 : ROWMILL_SECONDARY_ORDER);
    declared_.declare({.kind = ROWMILL_SHAPE, .numbers = {shape}});
  }

  static int create(const rowmill_host* host, const rowmill_job_setup* setup, void** job) {
    return guarded(host, [&] { *job = new JobAdapter(host, *setup); });
  }

  // Runs a step of a task, and passes on what it wrote.
  template <class Work>
  static int step(const rowmill_host* host, void* job, const Work& work) {
    auto& self = *static_cast<JobAdapter*>(job);
    self.declared_.host = host;
    return guarded(host, [&] {
      try {
        work(self);
      } catch (...) {
        if (self.in_task_) self.clean_up_after_failure();
        throw;
      }
      host->pulse->record = ROWMILL_NO_RECORD;
      self.emits_ ? self.emitter_.finish(!self.in_task_) : self.output_.finish();
    });
  }

  static int begin(const rowmill_host* host, void* job, uint32_t phase, uint32_t task) {
    return step(host, job, [=](JobAdapter& self) {
      self.declared_.task = task;
      self.emits_ = phase == ROWMILL_MAPPING && !self.declared_.map_only;
      self.emits_ ? self.set_up(self.emitter_) : self.set_up(self.output_);
      self.in_task_ = true;
    });
  }

  static int end(const rowmill_host* host, void* job) {
    return step(host, job, [](JobAdapter& self) { self.end_task(); });
  }

  template <class Out>
  void set_up([[maybe_unused]] Out& out) {
    if constexpr (SetsUp<Job, Out>) job_.setup(out);
  }

  template <class Out>
  void clean_up([[maybe_unused]] Out& out) {
    if constexpr (CleansUp<Job, Out>) job_.cleanup(out);
  }

  void end_task() {
    in_task_ = false;
    emits_ ? clean_up(emitter_) : clean_up(output_);
  }

  // The first failure is the one to report.
  void clean_up_after_failure() noexcept {
    try {
      end_task();
    } catch (...) {
      output_.log("cleanup failed too");
    }
  }

  static int map(const rowmill_host* host, void* job, const rowmill_batch* input,
                 const rowmill_origin* origin) {
    return step(host, job, [&](JobAdapter& self) {
      RowSource source(self.declared_.map_is_pure ? nullptr : input, *origin, self.declared_);
      if constexpr (maps_to_output) {
        if (!self.emits_) return self.map_rows(*input, source, self.output_);
      }
      if constexpr (Traits::reduces) {
        self.emitter_.start_batch(*input);
        self.can_map_by_value(*input) ? self.map_values(*input, source)
                                      : self.map_rows(*input, source, self.emitter_);
      }
    });
  }

  bool can_map_by_value(const rowmill_batch& input) const {
    return is_plain && declared_.map_is_pure && emitter_.totals_.combines() && input.column_count == 1 &&
           input.columns[0].codes != nullptr;
  }

  // Calls map for one row of each value, weighted by how many rows have it.
  [[gnu::noinline]] void map_values(const rowmill_batch& input, RowSource& source) {
    const ColumnView& column = input.columns[0];
    const std::vector<uint32_t> counts = count_codes(input);
    // Row r of this column has value r, and its last row is absent.
    std::vector<uint16_t> codes(counts.size());
    std::iota(codes.begin(), codes.end() - 1, 0);
    std::vector<uint8_t> present(column.values / 8 + 1, 0xFF);
    present.back() = static_cast<uint8_t>((1U << column.values % 8) - 1);
    ColumnView values = column;
    values.codes = reinterpret_cast<const char*>(codes.data());
    values.present = present.data();

    for (uint32_t code = 0; code < counts.size(); ++code) {
      if (counts[code] == 0) continue;
      declared_.host->pulse->record = ROWMILL_BY_VALUE + code;
      emitter_.set_weight(counts[code]);
      job_.map(Row(&values, source, code), emitter_);
    }
    emitter_.set_weight(1);
  }

  template <class Out>
  [[gnu::noinline]] void map_rows(const rowmill_batch& input, RowSource& source, Out& out) {
    const ColumnView* columns = input.columns;
    const uint32_t* selection = input.selection;
    const uint32_t count = selection != nullptr ? input.selected : input.rows;
    rowmill_pulse& pulse = *declared_.host->pulse;
    for (uint32_t index = 0; index < count; ++index) {
      const uint32_t row = selection != nullptr ? selection[index] : index;
      pulse.record = row;
      job_.map(Row(columns, source, row), out);
    }
  }

  template <class Combiner>
  static int fold(const rowmill_host* host, char* const* totals, const char* values, uint32_t count) {
    return guarded(host, [=, &pulse = *host->pulse] {
      for (uint32_t index = 0; index < count; ++index) {
        char* stored = totals[index];
        if (stored == nullptr) continue;
        pulse.record = index;
        auto total = load<Value>(stored);
        Combiner{}(total, load<Value>(values, index));
        store(stored, 0, total);
      }
    });
  }

  template <class Visitor>
  [[gnu::always_inline]] static void with_key(rowmill_bytes bytes, const Visitor& visit) {
    if constexpr (std::is_same_v<Key, std::string_view> && std::is_void_v<Order>) {
      visit(view(bytes));
    } else {
      Key key{};
      KeyReader reader(view(bytes));
      reader.read(key, std::is_void_v<Order>);
      visit(key);
    }
  }

  static int reduce(const rowmill_host* host, void* job, const rowmill_groups* groups) {
    return step(host, job, [&](JobAdapter& self) {
      size_t first = 0;
      for (uint32_t group = 0; group < groups->count; first = groups->ends[group++]) {
        host->pulse->record = group;
        const Values<Value> values({groups->values + first, groups->values + groups->ends[group]},
                                   host->pulse);
        with_key(groups->keys[group], [&](const Key& key) { self.job_.reduce(key, values, self.output_); });
      }
    });
  }

  static int show(const rowmill_host* host, rowmill_bytes bytes) {
    return guarded(host, [&] {
      Buffer text;
      with_key(bytes, [&](const Key& key) { show_key(text, key); });
      host->item(host->self, to_abi(text.view()), 0);
    });
  }

  Declared declared_;
  Job job_;
  JobEmitter emitter_;
  Output output_;
  Buffer partitioned_key_;
  bool in_task_ = false;
  bool emits_ = false;  // the task writes to the emitter
};

}  // namespace rowmill::detail
