#include "actors/engine/plugin_host.hpp"

#include <cstdio>

namespace rowmill::engine {
namespace {

Batch adopt(const rowmill_batch& given) {
  Batch batch;
  batch.owner = std::shared_ptr<void>(given.owner, given.release);
  batch.rows = given.rows;
  batch.columns.assign(given.columns, given.columns + given.column_count);
  if (given.selection != nullptr) batch.selection.emplace(given.selection, given.selection + given.selected);
  if (given.keys != nullptr) {
    batch.keys = [read_keys = given.keys, owner = given.owner] {
      const ColumnView* keys = read_keys(owner);
      if (keys == nullptr) throw Error(ErrorCode::failed, "the format cannot give its records' positions");
      return *keys;
    };
  }
  return batch;
}

}  // namespace

template <class Work>
int PluginHost::callback(void* self, const Work& work) noexcept {
  auto& host = *static_cast<PluginHost*>(self);
  try {
    work(host);
  } catch (...) {
    host.interrupt(std::current_exception());
  }
  return host.interruption_ ? 1 : 0;
}

PluginHost::PluginHost(Tally& tally) : tally_(tally), abi_{.self = this} {
  abi_.fail = [](void* self, rowmill_bytes message) {
    callback(self, [&](PluginHost& host) {
      host.message_ = view(message);
      host.record_ = host.abi_.pulse->record;
    });
  };
  abi_.note = [](void* self, rowmill_bytes text) {
    callback(self, [&](PluginHost& host) { host.tally_.note(view(text)); });
  };
  abi_.log = [](void* self, rowmill_bytes line) {
    // A worker's standard error is its job's log.
    callback(self, [&](PluginHost& /*host*/) {
      const std::string text = std::string(view(line)) + '\n';
      std::fwrite(text.data(), 1, text.size(), stderr);
    });
  };
  abi_.count = [](void* self, rowmill_bytes counter, int64_t amount) {
    callback(self, [&](PluginHost& host) { host.tally_.count(view(counter), amount); });
  };
  abi_.declare = [](void* self, const rowmill_declaration* declaration) {
    callback(self, [&](PluginHost& host) { host.on_declaration(*declaration); });
  };
  abi_.item = [](void* self, rowmill_bytes item, uint64_t size) {
    callback(self, [&](PluginHost& host) { host.on_item(view(item), size); });
  };
  abi_.batch = [](void* self, const rowmill_batch* given) {
    return callback(self, [&](PluginHost& host) {
      Batch batch = adopt(*given);
      if (!host.interruption_) host.on_batch(std::move(batch));
    });
  };
  abi_.cells = [](void* self, const rowmill_cells* given) {
    return callback(self, [&](PluginHost& host) {
      OutputCells cells{{given->data, given->data_size},
                        {given->cells, given->count},
                        std::shared_ptr<void>(given->owner, given->release)};
      if (!host.interruption_) host.on_cells(given->output, std::move(cells));
    });
  };
  abi_.look_up = [](void* self, rowmill_lookup* lookup) {
    return callback(self, [&](PluginHost& host) { host.on_lookup(*lookup); });
  };
}

void PluginHost::interrupt(std::exception_ptr failure) {
  if (!interruption_) interruption_ = std::move(failure);
}

void PluginHost::check(int status) {
  if (interruption_) std::rethrow_exception(std::exchange(interruption_, nullptr));
  if (status == 0) return;
  if (locate && record_ != ROWMILL_NO_RECORD)
    throw Error(ErrorCode::failed, message_).within(locate(record_));
  throw Error(ErrorCode::failed, message_);
}

std::vector<rowmill_pair> to_abi_pairs(const std::map<std::string, std::string>& values) {
  std::vector<rowmill_pair> pairs;
  pairs.reserve(values.size());
  for (const auto& [name, value] : values) pairs.push_back({to_abi(name), to_abi(value)});
  return pairs;
}

}  // namespace rowmill::engine
