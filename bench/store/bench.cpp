#include "bench/store/bench.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace rowmill::bench {
namespace {

constexpr size_t value_bytes = 100;

using ValueWords = std::array<uint64_t, (value_bytes + 7) / 8>;

ValueWords words_of(const Stamp& stamp) {
  ValueWords words{};
  store(reinterpret_cast<char*>(words.data()), 0, stamp);
  const uint64_t start = (words[0] * 0xD1B5'4A32'D192'ED03 + words[1]) * 0x9E37'79B9'7F4A'7C15;
  for (size_t index = sizeof(Stamp) / sizeof(uint64_t); index < words.size(); ++index) {
    const uint64_t word = (start + index) * 0xBF58'476D'1CE4'E5B9;
    words[index] = (word ^ (word >> 29)) * 0x94D0'49BB'1331'11EB;
  }
  return words;
}

}  // namespace

void report(std::string_view name, double figure) { fmt::print("{}\t{}\n", name, figure); }

double percentile(std::vector<double>& samples, double fraction) {
  const auto rank = static_cast<ptrdiff_t>(fraction * static_cast<double>(samples.size()));
  std::ranges::nth_element(samples, samples.begin() + rank);
  return samples.at(static_cast<size_t>(rank));
}

uint64_t scatter(uint64_t number) {
  uint64_t hash = 0xCBF2'9CE4'8422'2325;
  for (const char byte : bytes_of(number)) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100'0000'01B3;
  return std::min(hash, -hash);
}

std::string hashed_key(uint64_t row) { return fmt::format("user{}", scatter(row)); }

std::string value_of(const Stamp& stamp) {
  const ValueWords words = words_of(stamp);
  return std::string(bytes_of(words).substr(0, value_bytes));
}

Stamp stamp_of(std::string_view value) {
  expect(value.size() == value_bytes, "a value has the wrong size");
  const auto stamp = load<Stamp>(value.data());
  const ValueWords words = words_of(stamp);
  expect(bytes_of(words).starts_with(value), "a value has changed");
  return stamp;
}

}  // namespace rowmill::bench
