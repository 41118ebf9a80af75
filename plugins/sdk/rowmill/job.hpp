// The one header that a job needs. docs/jobs.md is the guide.
//
//   struct Lengths {
//     using Value = int64_t;
//     using Key = std::string_view;   // optional; see keys.hpp
//     using Order = int64_t;          // optional: sorts a key's values
//     using Combiner = rowmill::Sum;  // optional
//     explicit Lengths(rowmill::Setup& job);
//     void map(const rowmill::Row& row, rowmill::Emitter<Value, Key, Order>& out);
//     void reduce(Key key, rowmill::Values<Value> values, rowmill::Output& out);
//     int64_t partition(Key key, uint32_t reducers);  // optional
//   };
//   ROWMILL_JOB("lengths", Lengths)
//
// A job without a Value has no reduce, and its map takes an Output. The optional members `setup` and
// `cleanup` take the Emitter or the Output, and run around each task that writes to that; `cleanup` also
// after a throw. An instance is used by one thread at a time. Anything that it throws fails the job, and
// names the record.
#pragma once

#include <rowmill/combiners.hpp>
#include <rowmill/emitter.hpp>
#include <rowmill/job_adapter.hpp>
#include <rowmill/output.hpp>
#include <rowmill/row.hpp>
#include <rowmill/setup.hpp>
#include <rowmill/values.hpp>
#include <rowmill/words.hpp>

// Makes the class `Job`, named without a namespace, the job `name`. Use it outside any namespace.
#define ROWMILL_JOB(name, Job)                                      \
  ROWMILL_EXPORT_PLUGIN(ROWMILL_JOB_PLUGIN, name, rowmill_job, Job, \
                        ::rowmill::detail::JobAdapter<Job>::table())
