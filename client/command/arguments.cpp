#include "client/command/arguments.hpp"

#include <fmt/format.h>

#include <rowmill/text.hpp>

namespace rowmill::command {
namespace {

constexpr size_t nowhere = std::string_view::npos;

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t cut = 0; cut != nowhere; text.remove_prefix(cut + 1)) {
    cut = text.find(separator);
    pieces.push_back(text.substr(0, cut));
  }
  return pieces;
}

// F:Q=REST, given where its '=' is.
Mutation cut_column(std::string_view word, size_t equals, std::string_view expected) {
  const size_t colon = word.find(':');
  if (colon == 0 || equals == nowhere || equals < colon) {
    throw UsageError(fmt::format("'{}' is not FAMILY:QUALIFIER={}", word, expected));
  }
  return {.family = unescape(word.substr(0, colon)),
          .qualifier = unescape(word.substr(colon + 1, equals - colon - 1)),
          .value = unescape(word.substr(equals + 1))};
}

// The first key after `row`; no bound stays no bound.
std::string just_after(const std::string& row) { return row.empty() ? row : row + '\0'; }

void parse_time_range(const std::string& text, ScanSpec& scan) {
  const std::vector<std::string_view> bounds = split(text, ',');
  if (bounds.size() != 2) throw UsageError(fmt::format("--time-range takes MIN,MAX, not '{}'", text));
  const uint64_t least = parse_count("MIN of --time-range", bounds[0], 0, timestamp_now);
  scan.min_timestamp = static_cast<int64_t>(least);
  scan.max_timestamp =
      static_cast<int64_t>(parse_count("MAX of --time-range", bounds[1], least, timestamp_now));
}

}  // namespace

void Arguments::set(std::string_view name, std::vector<std::string> words) {
  words_[std::string(name)] = std::move(words);
}

const std::vector<std::string>& Arguments::all(std::string_view name) const {
  static const std::vector<std::string> none;
  const auto found = words_.find(name);
  return found == words_.end() ? none : found->second;
}

std::string Arguments::text(std::string_view name) const { return all(name).empty() ? "" : all(name).back(); }

std::string Arguments::bytes(std::string_view name) const { return unescape(text(name)); }

std::vector<std::string> Arguments::list(std::string_view name) const {
  std::vector<std::string> pieces;
  for (const std::string& word : all(name)) {
    for (const std::string_view piece : split(word, ',')) pieces.emplace_back(piece);
  }
  return pieces;
}

std::optional<int64_t> Arguments::timestamp(std::string_view name) const {
  return number<int64_t>(name, 0, timestamp_now - 1);
}

void Arguments::exclude(std::string_view first, std::string_view second) const {
  if (has(first) && has(second)) throw UsageError(fmt::format("give {} or {}, not both", first, second));
}

uint64_t parse_count(std::string_view what, std::string_view text, uint64_t least, uint64_t most) {
  const std::optional<uint64_t> number = parse_number<uint64_t>(text);
  if (number && *number >= least && *number <= most) return *number;
  throw UsageError(fmt::format("{} takes a whole number from {} to {}, not '{}'", what, least, most, text));
}

std::vector<ColumnSelector> parse_columns(const std::vector<std::string>& words) {
  std::vector<ColumnSelector> columns;
  for (const std::string& word : words) {
    ColumnSelector& column = columns.emplace_back(ColumnSelector::parse(word));
    if (column.family.empty()) throw UsageError(fmt::format("'{}' is not FAMILY or FAMILY:QUALIFIER", word));
    column.family = unescape(column.family);
    if (column.qualifier) column.qualifier = unescape(*column.qualifier);
  }
  return columns;
}

Mutation parse_assignment(std::string_view word) {
  return cut_column(word, word.find('=', word.find(':')), "VALUE");
}

TypedColumn parse_typed_column(std::string_view word) {
  const Mutation parts = cut_column(word, word.rfind('='), "TYPE");
  try {
    return {parts.family, parts.qualifier, parse_type(parts.value)};
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
}

ScanSpec parse_scan(const Arguments& arguments) {
  ScanSpec scan;
  scan.reversed = arguments.has("--reverse");
  const std::string start = arguments.bytes("--start");
  const std::string stop = arguments.bytes("--stop");
  const KeyRange bounds =
      scan.reversed ? KeyRange{just_after(stop), just_after(start)} : KeyRange{start, stop};
  scan.range = bounds.intersect(KeyRange::prefixed(arguments.bytes("--prefix")));
  scan.columns = parse_columns(arguments.list("--columns"));
  scan.filters = arguments.all("--filter");
  scan.versions = arguments.number<uint32_t>("--versions", 1).value_or(1);
  if (arguments.has("--time-range")) parse_time_range(arguments.text("--time-range"), scan);
  return scan;
}

}  // namespace rowmill::command
