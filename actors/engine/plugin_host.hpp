#pragma once

#include <rowmill/abi.h>
#include <rowmill/error.hpp>

#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "actors/engine/sink.hpp"
#include "kernel/base/batch.hpp"

namespace rowmill::engine {

// A job's counters and notes in one process. Any thread may call.
class Tally {
 public:
  struct Totals {
    std::map<std::string, int64_t> counters;
    std::vector<std::string> notes;
    ROWMILL_FIELDS(counters, notes)

    void add(const Totals& other);
    // Keeps each note once, and no more than a screenful.
    void note(std::string_view text);
  };

  void count(std::string_view counter, int64_t amount);
  void note(std::string_view text);
  Totals totals() const;

 private:
  mutable std::mutex mutex_;
  Totals totals_;
};

// The host's side of one or more calls to a plugin. Set the handlers that the call can reach.
class PluginHost {
 public:
  explicit PluginHost(Tally& tally);
  PluginHost(const PluginHost&) = delete;

  std::function<void(const rowmill_declaration&)> on_declaration;
  std::function<void(std::string_view item, uint64_t size)> on_item;
  std::function<void(Batch)> on_batch;
  std::function<void(OutputCells)> on_cells;
  // Where a record that the plugin blames lies, in words.
  std::function<std::string(uint32_t record)> locate;

  // Calls `function` with this host and `arguments`. Throws what a handler threw, or the plugin's message.
  template <class Function, class... Arguments>
  void call(Function* function, Arguments... arguments) {
    check(function(&abi_, arguments...));
  }

  // Makes the call in progress throw this, whatever the plugin makes of it.
  void interrupt(std::exception_ptr failure);

 private:
  template <class Work>
  static void callback(void* self, const Work& work) noexcept;
  void check(int status);

  Tally& tally_;
  rowmill_host abi_;
  std::exception_ptr interruption_;
  std::string message_;
  uint32_t record_ = ROWMILL_NO_RECORD;
};

// Points into `values`.
std::vector<rowmill_pair> to_abi_pairs(const std::map<std::string, std::string>& values);

}  // namespace rowmill::engine
