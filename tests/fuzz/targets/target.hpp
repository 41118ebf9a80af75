// The parsers of bytes that may be anything. libFuzzer and the ordinary tests run the same functions.
#pragma once

#include <rowmill/error.hpp>

#include <array>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace rowmill::fuzz {

struct Target {
  std::string_view name;
  // Sound inputs, made by the product's or the tests' writers.
  std::vector<std::string> (*seeds)();
  // Puts right any checksums in `input` and reads it. Throws an Error if the product refuses it; any other
  // exception is a fault.
  void (*read)(std::string_view input);

  bool accepts(std::string_view input) const {
    try {
      read(input);
      return true;
    } catch (const Error& refusal) {
      // with_context gives this code to whatever was not thrown as an Error.
      if (refusal.code() == ErrorCode::failed) throw;
      return false;
    }
  }
};

extern const Target log_target, segment_target, wire_target, filter_target;
extern const Target rcfile_target, seqfile_target, csv_target, jsonl_target;
inline constexpr std::array targets{&log_target,    &segment_target, &wire_target, &filter_target,
                                    &rcfile_target, &seqfile_target, &csv_target,  &jsonl_target};

inline void expect(bool holds, const char* fault) {
  if (!holds) throw std::logic_error(fault);
}

}  // namespace rowmill::fuzz
