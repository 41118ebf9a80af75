// What a job's constructor uses to say what it writes.
#pragma once

#include <rowmill/declared.hpp>
#include <rowmill/place.hpp>
#include <rowmill/types.hpp>

#include <cstdint>
#include <optional>
#include <string_view>

namespace rowmill {

// One output. A missing table is made with the families and types that are declared here. Valid during the
// constructor.
class Destination {
 public:
  Destination(detail::Declared& declared, uint32_t output) : declared_(declared), output_(output) {}

  // Column F:Q, which is declared to have T's type.
  template <class T = std::string_view>
  Target<T> writes(std::string_view column) const {
    return {writes_stored(column, type_of<T>()).index, output_};
  }

  // The same for a type that is known only when the job runs, or with none for the type that the table
  // declares, if any. The job puts the stored bytes.
  Target<std::string_view> writes_stored(std::string_view column, std::optional<Type> type) const {
    const std::string_view name = type ? type_name(*type) : "";
    return {declared_.add_target({ROWMILL_WRITES_COLUMN, output_, to_abi(column), to_abi(name)}), output_};
  }

  // A family that the job has to make gets `settings`, or else keeps as many versions as the job writes.
  TargetFamily writes_family(std::string_view family, std::optional<FamilySettings> settings = {}) const {
    const auto [versions, min_versions, ttl_seconds] = settings.value_or(FamilySettings{.versions = 0});
    return {
        declared_.add_target(
            {ROWMILL_WRITES_FAMILY, output_, to_abi(family), {}, {}, {versions, min_versions, ttl_seconds}}),
        output_};
  }

  TargetTable writes_table() const {
    return {declared_.add_target({ROWMILL_WRITES_TABLE, output_}), output_};
  }

  // For text:FOLDER only.
  TargetLines writes_lines() const {
    return {declared_.add_target({ROWMILL_WRITES_LINES, output_}), output_};
  }

 private:
  detail::Declared& declared_;
  uint32_t output_;
};

}  // namespace rowmill
