#include "actors/engine/tally.hpp"

#include <fmt/format.h>

#include <rowmill/error.hpp>
#include <rowmill/text.hpp>

#include <algorithm>

namespace rowmill::engine {
namespace {

constexpr size_t max_notes = 40;
constexpr size_t max_note_bytes = 2000;
constexpr size_t max_counters = 1000;
constexpr size_t max_counter_name_bytes = 256;

}  // namespace

void Tally::Totals::add(const Totals& other) {
  for (const auto& [counter, amount] : other.counters) counters[counter] += amount;
  for (const std::string& text : other.notes) note(text);
}

void Tally::Totals::note(std::string_view text) {
  text = text.substr(0, max_note_bytes);
  if (notes.size() > max_notes || std::ranges::find(notes, text) != notes.end()) return;
  notes.emplace_back(notes.size() < max_notes ? text : "further notes are left out");
}

void Tally::count(std::string_view counter, int64_t amount) {
  std::string name(counter);
  const std::lock_guard lock(mutex_);
  if (name.size() > max_counter_name_bytes ||
      (totals_.counters.size() >= max_counters && !totals_.counters.contains(name))) {
    throw Error(ErrorCode::invalid,
                fmt::format("cannot count {}: a job has at most {} counters, with names of at most {} bytes",
                            quote(counter), max_counters, max_counter_name_bytes));
  }
  totals_.counters[std::move(name)] += amount;
}

void Tally::note(std::string_view text) {
  const std::lock_guard lock(mutex_);
  totals_.note(text);
}

Tally::Totals Tally::totals() const {
  const std::lock_guard lock(mutex_);
  return totals_;
}

}  // namespace rowmill::engine
