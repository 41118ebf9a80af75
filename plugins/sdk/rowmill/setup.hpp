// What a job's constructor is given.
#pragma once

#include <rowmill/abi.h>
#include <rowmill/destination.hpp>
#include <rowmill/keys.hpp>
#include <rowmill/place.hpp>
#include <rowmill/plugin.hpp>
#include <rowmill/source.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rowmill {

// As a Source it stands for every input, and as a Destination for the first output. A job is constructed many
// times, and must declare the same things each time.
class Setup : public Source, public Destination {
 public:
  Setup(const rowmill_job_setup& given, detail::Declared& declared)
      : Source(declared, ROWMILL_EVERY_INPUT), Destination(declared, 0), given_(given), state_(declared) {}

  // The value of -D NAME=VALUE, or else `fallback`. A -D that the job does not ask for is refused.
  std::string param(std::string_view name, std::string_view fallback, std::string_view help = "") const {
    state_.declare({ROWMILL_PARAMETER, 0, to_abi(name), to_abi(fallback), to_abi(help)});
    return std::string(given_parameter(name).value_or(fallback));
  }

  // The same for a number or a bool.
  template <class T>
  T param_as(std::string_view name, std::string_view fallback, std::string_view help = "") const {
    const std::string text = param(name, fallback, help);
    if (const std::optional<T> value = parse_number<T>(text)) return *value;
    const char* kind = std::is_same_v<T, bool>       ? "true or false"
                       : std::is_floating_point_v<T> ? "a number"
                       : std::is_unsigned_v<T>       ? "a whole number of 0 or more"
                                                     : "a whole number";
    refuse("-D " + std::string(name) + " must be " + kind + ", not " + quote(text));
    return {};
  }

  std::string required_param(std::string_view name, std::string_view help) const {
    state_.declare({ROWMILL_PARAMETER, 0, to_abi(name), {}, to_abi(help), {1}});
    if (!given_parameter(name))
      refuse("the job needs -D " + std::string(name) + "=VALUE: " + std::string(help));
    return std::string(given_parameter(name).value_or(""));
  }

  // The path of --file NAME=PATH.
  std::string side_file_path(std::string_view name, std::string_view help) const {
    state_.declare({ROWMILL_SIDE_FILE, 0, to_abi(name), {}, to_abi(help)});
    const auto path = detail::find_value({given_.side_files, given_.side_file_count}, name);
    if (!path) refuse("the job needs --file " + std::string(name) + "=PATH: " + std::string(help));
    return std::string(path.value_or(""));
  }

  // Its bytes.
  std::string side_file(std::string_view name, std::string_view help) const {
    const std::string path = side_file_path(name, help);
    if (path.empty()) return {};
    const auto close = [](std::FILE* file) { std::fclose(file); };
    const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"));
    std::string content;
    for (char piece[1 << 16]; file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0;)
      content.append(piece, std::fread(piece, 1, sizeof piece, file.get()));
    if (!file || std::ferror(file.get()) != 0) throw Error::from_errno("cannot read " + path);
    return content;
  }

  // In the order of the command line.
  std::vector<Place> inputs() const { return {given_.inputs, given_.inputs + given_.input_count}; }
  std::vector<Place> outputs() const { return {given_.outputs, given_.outputs + given_.output_count}; }

  // Refuses any other number of inputs.
  void expects_inputs(size_t count) const {
    if (given_.input_count == count) return;
    refuse("the job takes " + std::to_string(count) + " --input, not " + std::to_string(given_.input_count));
  }

  // Counted from 0.
  Source input(uint32_t number) const {
    if (number >= given_.input_count)
      refuse("the job needs " + std::to_string(number + 1) + " or more --input");
    return {state_, number};
  }

  Destination output(uint32_t number) const {
    if (number >= given_.output_count)
      refuse("the job needs " + std::to_string(number + 1) + " or more --output");
    return {state_, number};
  }

  // The field names of the first input file; none without --header.
  std::vector<std::string> header() const {
    std::vector<std::string> names;
    for (const rowmill_bytes name : std::span(given_.header, given_.header_count))
      names.emplace_back(view(name));
    return names;
  }

  // A file option by its flag's name, such as "skip-bad-lines".
  std::optional<std::string_view> file_option(std::string_view name) const {
    return detail::find_value({given_.file_options, given_.file_option_count}, name);
  }

  // The job sees the table as it was at the instant of its inputs' snapshot.
  Lookup looks_up(std::string_view table, uint32_t versions = 1) {
    state_.declare({ROWMILL_LOOKS_UP, 0, to_abi(table), {}, {}, {versions}});
    return {state_.lookups++};
  }

  // A number in the job's summary.
  Counter counter(std::string_view name) {
    state_.counters.emplace_back(name);
    return {static_cast<uint32_t>(state_.counters.size() - 1)};
  }

  // A line in the job's summary.
  void note(std::string_view text) const { state_.host->note(state_.host->self, to_abi(text)); }

  // Promises that what map emits and counts depends on nothing but the columns that it reads, so not on the
  // row's key. A job with one column and a combiner is then called once for all rows of a batch that share a
  // value.
  void map_depends_only_on_columns() { state_.map_is_pure = true; }

  // Makes each file one map task, so that one instance sees all of its records, in order.
  void maps_whole_files() { state_.whole_files = true; }

  // For a job that has both kinds of map: runs the one that takes an Output, and no reduce.
  void skips_reduce() { state_.map_only = true; }

  // The job needs just so many, whatever the number of cores.
  void needs_reducers(uint32_t count) {
    state_.declare({.kind = ROWMILL_REDUCER_COUNT, .numbers = {count}});
    state_.reducers = count;
  }

  // Unless the job calls one of the next three, or has a member `partition`, the reducers get rising ranges
  // of keys with like amounts of data.

  // As Hadoop's HashPartitioner does with the key's bytes.
  void partition_by_hash() {
    state_.partitioner = [](std::string_view key, uint32_t reducers) {
      uint32_t hash = 1;
      for (const char byte : key) hash = 31 * hash + static_cast<uint32_t>(static_cast<int8_t>(byte));
      return (hash & INT32_MAX) % reducers;
    };
  }

  // The keys of one region of the first output table go to one reducer.
  void partition_by_region() {
    partition_ranges(given_.output_count > 0 ? outputs()[0].splits : Place().splits);
  }

  // There is a reducer for the keys before the first of `splits`, which must rise, and one from each on. Key
  // must be the job's.
  template <class Key>
  void partition_at(const std::vector<Key>& splits) {
    std::vector<std::string> bounds;
    for (const Key& key : splits) {
      Buffer bytes;
      detail::append_key(bytes, key, true);
      if (!bounds.empty() && bytes.view() <= bounds.back()) refuse("the keys to partition at must rise");
      bounds.emplace_back(bytes.view());
    }
    needs_reducers(static_cast<uint32_t>(bounds.size() + 1));
    partition_ranges(std::move(bounds));
  }

  // Fails the job with this message, unless it is only being asked for its parameters.
  void refuse(const std::string& message) const {
    if (given_.describing == 0) throw Error(ErrorCode::invalid, message);
  }

 private:
  std::optional<std::string_view> given_parameter(std::string_view name) const {
    return detail::find_value({given_.parameters, given_.parameter_count}, name);
  }

  void partition_ranges(std::vector<std::string> rising) {
    state_.partitioner = [bounds = std::move(rising)](std::string_view key, uint32_t reducers) {
      const auto range =
          static_cast<size_t>(std::upper_bound(bounds.begin(), bounds.end(), key) - bounds.begin());
      return static_cast<uint32_t>(range * std::min<size_t>(reducers, bounds.size() + 1) /
                                   (bounds.size() + 1));
    };
  }

  const rowmill_job_setup& given_;
  detail::Declared& state_;
};

}  // namespace rowmill
