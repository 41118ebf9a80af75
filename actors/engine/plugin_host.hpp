#pragma once

#include <rowmill/abi.h>
#include <rowmill/error.hpp>

#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "actors/engine/call_watch.hpp"
#include "actors/engine/sink.hpp"
#include "actors/engine/tally.hpp"
#include "kernel/base/batch.hpp"

namespace rowmill::engine {

// The host's side of one or more calls to a plugin. Set the handlers that the call can reach.
class PluginHost {
 public:
  explicit PluginHost(Tally& tally);
  PluginHost(const PluginHost&) = delete;

  std::function<void(const rowmill_declaration&)> on_declaration;
  std::function<void(std::string_view item, uint64_t size)> on_item;
  std::function<void(Batch)> on_batch;
  std::function<void(uint32_t output, OutputCells)> on_cells;
  std::function<void(rowmill_lookup&)> on_lookup;
  // Where one of the call's records lies, in words.
  std::function<std::string(uint32_t record)> locate;
  // What the call does, for a crash or a hang outside any record.
  std::string activity;
  // False for a call whose time grows with its input, and that therefore cannot be said to hang.
  bool is_timed = true;

  // Calls `function` with this host and `arguments`. Throws what a handler threw, or the plugin's message.
  template <class Function, class... Arguments>
  void call(Function* function, Arguments... arguments) {
    check(watch([&] { return function(&abi_, arguments...); }));
  }

  // For whatever else runs a plugin's code, so that a crash or a hang in it is seen.
  template <class Work>
  decltype(auto) watch(const Work& work) {
    const std::unique_ptr<CallWatch, void (*)(CallWatch*)> entered(&CallWatch::of_this_thread(),
                                                                   [](CallWatch* calls) { calls->leave(); });
    abi_.pulse = &entered->enter(*this);
    return work();
  }

  // Makes the call in progress throw this, whatever the plugin makes of it.
  void interrupt(std::exception_ptr failure);

 private:
  template <class Work>
  static int callback(void* self, const Work& work) noexcept;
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
