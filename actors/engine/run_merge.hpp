#pragma once

#include <functional>
#include <span>

#include "actors/engine/grouper.hpp"
#include "actors/engine/spill_file.hpp"

namespace rowmill::engine {

// Turns sorted runs into reduce input, in memory that grows only with their number. Each run has records,
// with their splits in a third column. A key's values are by split, and then by run. The list of a key that
// has very many goes to a file from `open_spill`.
void merge_runs(std::span<const std::span<const Batch>> runs, const GroupConsumer& consumer,
                const std::function<SpillFile()>& open_spill);

}  // namespace rowmill::engine
