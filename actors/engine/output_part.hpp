#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "actors/engine/job_plan.hpp"
#include "actors/engine/sink.hpp"

namespace rowmill::engine {

struct WrittenPart {
  std::vector<Sink::Written> outputs;
  std::vector<Target> late_targets;  // that the job declared after its constructor
  ROWMILL_FIELDS(outputs, late_targets)
};

// What one reducer, or one task of a job without reducers, writes to the job's outputs.
class OutputPart {
 public:
  // `targets` are those of the instance that writes. The references must outlive it.
  OutputPart(const JobPlan& plan, const std::vector<Target>& targets, uint32_t number, Tally& tally);

  // Throws if a value has not the width of its column's type.
  void add(uint32_t output, OutputCells cells);
  WrittenPart finish();

 private:
  // The types other than string that a target can write.
  struct Typed {
    std::map<std::string, Type, std::less<>> by_qualifier;
    size_t width = 0;  // if it is one typed column
  };

  Typed find_types(const Target& target) const;
  void check_widths(const OutputCells& output) const;

  const JobPlan& plan_;
  const std::vector<Target>& targets_;
  Tally& tally_;
  std::vector<Typed> types_;  // by target
  std::vector<std::unique_ptr<Sink>> sinks_;
};

}  // namespace rowmill::engine
