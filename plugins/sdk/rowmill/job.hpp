// The one header that a job needs. docs/jobs.md is the guide.
//
//   struct Lengths {
//     using Value = int64_t;
//     using Combiner = rowmill::Sum;  // optional
//     explicit Lengths(rowmill::Setup& job);
//     void map(const rowmill::Row& row, rowmill::Emitter<Value>& out) const;
//     void reduce(std::string_view key, rowmill::Values<Value> values, rowmill::Output& out) const;
//   };
//   ROWMILL_JOB("lengths", Lengths)
//
// An instance is used by one thread at a time. Anything that it throws fails the job, and names the record.
#pragma once

#include <rowmill/abi.h>
#include <rowmill/code_counts.hpp>
#include <rowmill/emitter.hpp>
#include <rowmill/output.hpp>
#include <rowmill/plugin.hpp>
#include <rowmill/row.hpp>
#include <rowmill/setup.hpp>
#include <rowmill/values.hpp>
#include <rowmill/words.hpp>

#include <numeric>
#include <vector>

namespace rowmill::detail {

// The C ABI of a job, with its map and reduce inlined into the loop over a batch.
template <class Job>
class JobAdapter {
 public:
  static constexpr rowmill_job table() {
    rowmill_job functions{value_width<Value>, create, release<JobAdapter>, map, nullptr, reduce};
    if constexpr (requires { typename Job::Combiner; }) {
      static_assert(value_width<Value> != 0, "a combiner needs a Value of fixed size");
      functions.fold = fold<typename Job::Combiner>;
    }
    return functions;
  }

 private:
  using Value = typename Job::Value;

  JobAdapter(const rowmill_host* host, const rowmill_job_setup& given)
      : job_([&] {
          Setup setup(host, given, declared_);
          return Job(setup);
        }()),
        emitter_(declared_),
        output_(declared_) {
    if constexpr (requires { typename Job::Combiner; }) {
      if (given.combine != 0) emitter_.totals_.template combine_with<typename Job::Combiner>();
    }
  }

  static int create(const rowmill_host* host, const rowmill_job_setup* setup, void** job) {
    return guarded(host, [&] { *job = new JobAdapter(host, *setup); });
  }

  static int map(const rowmill_host* host, void* job, const rowmill_batch* input) {
    auto& self = *static_cast<JobAdapter*>(job);
    uint32_t row = 0;
    return guarded(host, row, [&] {
      self.emitter_.start(host, *input);
      self.can_map_by_value(*input) ? self.map_values(*input, row) : self.map_rows(*input, row);
      self.emitter_.finish();
    });
  }

  bool can_map_by_value(const rowmill_batch& input) const {
    return declared_.map_is_pure && emitter_.totals_.combines() && input.column_count == 1 &&
           input.columns[0].codes != nullptr;
  }

  // Calls map for one row of each value, weighted by how many rows have it.
  [[gnu::noinline]] void map_values(const rowmill_batch& input, uint32_t& failed_row) {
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

    LazyKeys keys(nullptr);
    for (uint32_t code = 0; code < counts.size(); ++code) {
      if (counts[code] == 0) continue;
      emitter_.set_weight(counts[code]);
      try {
        job_.map(Row(&values, keys, declared_, code), emitter_);
      } catch (...) {
        failed_row = first_row_with_code(input, code);
        throw;
      }
    }
    emitter_.set_weight(1);
  }

  // If map throws, `failed_row` says at which.
  [[gnu::noinline]] void map_rows(const rowmill_batch& input, uint32_t& failed_row) {
    const ColumnView* columns = input.columns;
    const uint32_t* selection = input.selection;
    const uint32_t count = selection != nullptr ? input.selected : input.rows;
    LazyKeys keys(declared_.map_is_pure ? nullptr : &input);
    uint32_t row = 0;
    try {
      for (uint32_t index = 0; index < count; ++index) {
        row = selection != nullptr ? selection[index] : index;
        job_.map(Row(columns, keys, declared_, row), emitter_);
      }
    } catch (...) {
      failed_row = row;
      throw;
    }
  }

  template <class Combiner>
  static int fold(const rowmill_host* host, char* const* totals, const char* values, uint32_t count) {
    return guarded(host, [=] {
      for (uint32_t index = 0; index < count; ++index) {
        char* stored = totals[index];
        if (stored == nullptr) continue;
        auto total = load<Value>(stored);
        Combiner{}(total, load<Value>(values, index));
        store(stored, 0, total);
      }
    });
  }

  static int reduce(const rowmill_host* host, void* job, const rowmill_groups* groups) {
    auto& self = *static_cast<JobAdapter*>(job);
    uint32_t group = 0;
    return guarded(host, group, [&] {
      Output& out = self.output_;
      out.start(host);
      for (uint32_t begin = 0; group < groups->count; begin = groups->ends[group++]) {
        const Values<Value> values({groups->values + begin, groups->values + groups->ends[group]});
        self.job_.reduce(view(groups->keys[group]), values, out);
      }
      out.finish();
    });
  }

  Declared declared_;
  Job job_;
  Emitter<Value> emitter_;
  Output output_;
};

}  // namespace rowmill::detail

// Makes the class `Job`, named without a namespace, the job `name`. Use it outside any namespace.
#define ROWMILL_JOB(name, Job)                                      \
  ROWMILL_EXPORT_PLUGIN(ROWMILL_JOB_PLUGIN, name, rowmill_job, Job, \
                        ::rowmill::detail::JobAdapter<Job>::table())
