// What a job's constructor uses to say what it reads and writes.
#pragma once

#include <rowmill/abi.h>
#include <rowmill/plugin.hpp>
#include <rowmill/types.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rowmill {

// A column of the input table, or a field of the input files, as a T.
template <class T>
struct Input {
  uint32_t slot = 0;
};

// A column of the output, as a T.
template <class T>
struct Target {
  uint32_t index = 0;
};

// A family of the output, for columns whose qualifiers the job makes up.
struct TargetFamily {
  uint32_t index = 0;
};

struct Counter {
  uint32_t index = 0;
};

// Records that gave no output because what the job needs is absent, empty or Hive's \N.
inline constexpr Counter skipped_records{0};

// `text` in the quotes of the filter language, which reads any \xHH in it as a byte.
inline std::string filter_string(std::string_view text) {
  std::string quoted = "'";
  for (const char byte : text) quoted.append(byte == '\'' ? 2 : 1, byte);
  return quoted + "'";
}

namespace detail {

// What the SDK keeps of a job's declarations.
struct Declared {
  std::vector<std::string> inputs;   // for messages
  std::vector<std::string> targets;  // F:Q, or F
  bool reads_text = false;           // fields of files, not columns of tables
  bool map_is_pure = false;
  std::vector<std::string> counters{"SKIPPED_RECORDS"};
};

}  // namespace detail

// A job is constructed once for each core, and must declare the same things each time.
class Setup {
 public:
  Setup(const rowmill_host* host, const rowmill_job_setup& setup, detail::Declared& declared)
      : host_(host), setup_(setup), declared_(declared) {}

  // The value of -D NAME=VALUE, or else `fallback`. A -D that the job does not ask for is refused.
  std::string param(std::string_view name, std::string_view fallback, std::string_view help = "") {
    declare(ROWMILL_PARAMETER, name, fallback, 0, help);
    return std::string(
        detail::find_value({setup_.parameters, setup_.parameter_count}, name).value_or(fallback));
  }

  // The same for a number or a bool.
  template <class T>
  T param_as(std::string_view name, std::string_view fallback, std::string_view help = "") {
    const std::string text = param(name, fallback, help);
    if (const std::optional<T> value = parse_number<T>(text)) return *value;
    const char* kind = std::is_same_v<T, bool>       ? "true or false"
                       : std::is_floating_point_v<T> ? "a number"
                       : std::is_unsigned_v<T>       ? "a whole number of 0 or more"
                                                     : "a whole number";
    throw Error(ErrorCode::invalid, "-D " + std::string(name) + " must be " + kind + ", not " + quote(text));
  }

  // Column F:Q of a table. As a string_view it is the stored bytes, whatever its declared type.
  template <class T = std::string_view>
  Input<T> reads(std::string_view column) {
    declare(ROWMILL_READS_COLUMN, column, type_of<T>() == Type::string ? "" : type_name(type_of<T>()));
    return {add_input("column " + quote(column), false)};
  }

  // A field of a file's records, counted from 0. A line of a text file is field 0.
  template <class T = std::string_view>
  Input<T> field(uint32_t number) {
    declare(ROWMILL_READS_FIELD, "", "", number);
    return {add_input("field " + std::to_string(number), true)};
  }

  // The field that each file's header calls `name`.
  template <class T = std::string_view>
  Input<T> field(std::string_view name) {
    declare(ROWMILL_READS_FIELD, name);
    return {add_input("field " + quote(name), true)};
  }

  // A record with more fields than this is a bad line.
  void expects_fields(uint32_t count) { declare(ROWMILL_FIELD_COUNT, "", "", count); }

  // The field names of the first input file; none without --header.
  std::vector<std::string> header() const {
    std::vector<std::string> names;
    for (const rowmill_bytes name : std::span(setup_.header, setup_.header_count))
      names.emplace_back(view(name));
    return names;
  }

  // A file option by its flag's name, such as "skip-bad-lines".
  std::optional<std::string_view> file_option(std::string_view name) const {
    return detail::find_value({setup_.file_options, setup_.file_option_count}, name);
  }

  // Promises that what map emits and counts depends on nothing but the columns that it reads, so not on the
  // row's key. A job with one column and a combiner is then called once for all rows of a batch that share a
  // value.
  void map_depends_only_on_columns() { declared_.map_is_pure = true; }

  // Only rows that pass reach map. The command's own --filter narrows them further.
  void filter(std::string_view expression) { declare(ROWMILL_FILTER, "", expression); }

  // Column F:Q of the output, which is declared to have T's type.
  template <class T = std::string_view>
  Target<T> writes(std::string_view column) {
    return {writes_stored(column, type_of<T>()).index};
  }

  // The same for a type that is known only when the job runs, or with none for the type that the table
  // declares, if any. The job puts the stored bytes.
  Target<std::string_view> writes_stored(std::string_view column, std::optional<Type> type) {
    declare(ROWMILL_WRITES_COLUMN, column, type ? type_name(*type) : "");
    return {add_target(column)};
  }

  // The type that the output table already declares for column F:Q, if it does.
  std::optional<Type> output_type(std::string_view column) const {
    const auto name = detail::find_value({setup_.output_types, setup_.output_type_count}, column);
    return name ? std::optional(parse_type(*name)) : std::nullopt;
  }

  TargetFamily writes_family(std::string_view family) {
    declare(ROWMILL_WRITES_FAMILY, family);
    return {add_target(family)};
  }

  // A number in the job's summary.
  Counter counter(std::string_view name) {
    declared_.counters.emplace_back(name);
    return {static_cast<uint32_t>(declared_.counters.size() - 1)};
  }

  // A line in the job's summary.
  void note(std::string_view text) const { host_->note(host_->self, to_abi(text)); }

 private:
  void declare(rowmill_declaration_kind kind, std::string_view name, std::string_view text = "",
               uint32_t number = 0, std::string_view help = "") {
    const rowmill_declaration declaration{kind, number, to_abi(name), to_abi(text), to_abi(help)};
    host_->declare(host_->self, &declaration);
  }

  uint32_t add_input(std::string description, bool is_text) {
    declared_.inputs.push_back(std::move(description));
    declared_.reads_text = is_text;
    return static_cast<uint32_t>(declared_.inputs.size() - 1);
  }

  uint32_t add_target(std::string_view name) {
    declared_.targets.emplace_back(name);
    return static_cast<uint32_t>(declared_.targets.size() - 1);
  }

  const rowmill_host* host_;
  const rowmill_job_setup& setup_;
  detail::Declared& declared_;
};

}  // namespace rowmill
