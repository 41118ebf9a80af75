#include "storage/filter/filter.hpp"

#include <rowmill/buffer.hpp>
#include <rowmill/types.hpp>

#include "storage/filter/parser.hpp"
#include "storage/filter/rule.hpp"

namespace rowmill::storage {

using filtering::Pick;

class Filter::State {
 public:
  // Leaves only the picked cells, with their changes made.
  void keep_picked(std::vector<Cell>& cells) {
    lengths.clear();
    lengths.reserve(picks.size() * sizeof(int32_t) + 1);  // so that values do not move
    size_t kept = 0;
    for (const Pick& pick : picks) {
      if ((pick.changes & Pick::omit) != 0) continue;
      Cell& cell = cells[kept++] = cells[pick.cell];
      if ((pick.changes & Pick::length) != 0) {
        append_stored(lengths, static_cast<int32_t>(cell.value.size()));
        cell.value = lengths.view().substr(lengths.size() - sizeof(int32_t));
      } else if ((pick.changes & Pick::blank) != 0) {
        cell.value = "";
      }
    }
    cells.resize(kept);
  }

  bool empty = true;
  filtering::RulePointer rule;
  filtering::Picks picks;
  Buffer lengths;
};

Filter::Filter(std::span<const std::string> expressions, bool reversed) : state_(std::make_unique<State>()) {
  state_->empty = expressions.empty();
  state_->rule = filtering::parse(expressions, reversed);
}

Filter::Filter(Filter&&) noexcept = default;
Filter& Filter::operator=(Filter&&) noexcept = default;
Filter::~Filter() = default;

bool Filter::empty() const { return state_->empty; }
KeyRange Filter::bounds() const { return state_->rule->bounds(); }
bool Filter::decides_by_key() const { return state_->rule->traits().by_key; }
bool Filter::depends_on_earlier_rows() const { return state_->rule->traits().remembers; }

void Filter::select(const ColumnView& keys, uint32_t begin, uint32_t end, std::vector<uint32_t>& rows) {
  state_->rule->select(keys, begin, end, rows);
}

Filter::Verdict Filter::apply(std::string_view row, std::vector<Cell>& cells) {
  filtering::Rule& rule = *state_->rule;
  if (decides_by_key()) return rule.passes(row) ? Verdict::keep : Verdict::drop;
  if (rule.finished()) return Verdict::stop;
  if (cells.empty()) return Verdict::drop;

  filtering::Picks& picks = state_->picks;
  picks.resize(cells.size());
  for (uint32_t index = 0; index < picks.size(); ++index) picks[index] = {.cell = index};
  rule.narrow({row, cells}, picks);
  state_->keep_picked(cells);
  if (cells.empty()) return rule.finished() ? Verdict::stop : Verdict::drop;
  rule.count_row();
  return Verdict::keep;
}

}  // namespace rowmill::storage
