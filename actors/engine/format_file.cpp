#include "actors/engine/format_file.hpp"

namespace rowmill::engine {

FormatFile::FormatFile(const rowmill_format& format, std::string path,
                       const std::map<std::string, std::string>& options, const Reading& job, Tally& tally)
    : format_(format),
      path_(std::move(path)),
      options_(to_abi_pairs(options)),
      host_(tally),
      reader_(nullptr, format.close) {
  for (const DeclaredField& field : job.file_fields) fields_.push_back({field.number, to_abi(field.name)});
  file_ = {to_abi(path_),  options_.data(), options_.size(),
           fields_.data(), fields_.size(),  job.expected_fields};
  host_.activity = "reading " + path_;
  host_.is_timed = false;
}

std::vector<std::string> FormatFile::header() {
  std::vector<std::string> names;
  host_.on_item = [&names](std::string_view name, uint64_t /*size*/) { names.emplace_back(name); };
  with_context(path_, [&] { host_.call(format_.header, &file_); });
  return names;
}

void FormatFile::plan(uint64_t split_bytes, std::function<void(std::string_view, uint64_t)> add) {
  host_.on_item = std::move(add);
  with_context(path_, [&] { host_.call(format_.plan, &file_, split_bytes); });
}

void FormatFile::open(std::string_view split) {
  void* reader = nullptr;
  with_context(path_, [&] { host_.call(format_.open, &file_, to_abi(split), &reader); });
  reader_.reset(reader);
  host_.is_timed = true;
}

std::optional<Batch> FormatFile::next() {
  std::optional<Batch> batch;
  host_.on_batch = [&](Batch given) {
    if (batch || given.columns.size() != fields_.size()) {
      throw Error(ErrorCode::failed, "the format must give one batch a call, with a column for each field");
    }
    batch = std::move(given);
  };
  with_context(path_, [&] { host_.call(format_.next, reader_.get()); });
  return batch;
}

std::string FormatFile::locate(std::string_view position) {
  std::string place = path_;
  host_.on_item = [&place](std::string_view words, uint64_t /*size*/) { place.append(": ").append(words); };
  with_context(path_, [&] { host_.call(format_.locate, &file_, __builtin_bswap64(sort_prefix(position))); });
  return place;
}

}  // namespace rowmill::engine
