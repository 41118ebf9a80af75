#include "storage/filter/terms.hpp"

#include <rowmill/text.hpp>

#include <algorithm>
#include <optional>
#include <utility>

namespace rowmill::storage::filtering {
namespace {

class KeyRule final : public Rule {
 public:
  explicit KeyRule(Comparison comparison) : Rule({.by_key = true}), comparison_(std::move(comparison)) {}

  void narrow(const Row& row, Picks& picks) override {
    if (!passes(row.key)) picks.clear();
  }
  KeyRange bounds() const override { return comparison_.bounds(); }
  bool passes(std::string_view key) const override { return comparison_.passes(key); }
  void select(const ColumnView& keys, uint32_t begin, uint32_t end, std::vector<uint32_t>& rows) override {
    if (!comparison_.select_at_once(keys, begin, end, rows)) Rule::select(keys, begin, end, rows);
  }

 private:
  Comparison comparison_;
};

class PageRule final : public Rule {
 public:
  explicit PageRule(int64_t rows) : Rule({.remembers = true}), rows_left_(rows) {}

  void narrow(const Row& /*row*/, Picks& picks) override {
    if (finished()) picks.clear();
  }
  void count_row() override { --rows_left_; }
  bool finished() const override { return rows_left_ <= 0; }

 private:
  int64_t rows_left_;
};

// A rule that looks at one row's cells.
template <class Narrow>
RulePointer row_rule(Narrow narrow) {
  class RowRule final : public Rule {
   public:
    explicit RowRule(Narrow function) : narrow_(std::move(function)) {}
    void narrow(const Row& row, Picks& picks) override { narrow_(row, picks); }

   private:
    Narrow narrow_;
  };
  return std::make_unique<RowRule>(std::move(narrow));
}

// Shows `keeps` each picked cell once, in order.
template <class Test>
void keep_cells(const Row& row, Picks& picks, Test&& keeps) {
  size_t kept = 0;
  for (const Pick pick : picks) {
    if (keeps(row.cells[pick.cell])) picks[kept++] = pick;
  }
  picks.resize(kept);
}

// A rule that looks at each cell by itself.
template <class Test>
RulePointer cell_rule(Test test) {
  return row_rule([keeps = std::move(test)](const Row& row, Picks& picks) { keep_cells(row, picks, keeps); });
}

struct Column {
  explicit Column(Call& call) : family(call.bytes()), qualifier(call.bytes()) {}
  bool holds(const Cell& cell) const { return cell.qualifier == qualifier && cell.family == family; }

  std::string family;
  std::string qualifier;
};

RulePointer prefix(Call& call) {
  return std::make_unique<KeyRule>(Comparison::of_prefix(Operator::equal, call.bytes()));
}

RulePointer inclusive_stop(Call& call) {
  const Operator within = call.reversed() ? Operator::greater_or_equal : Operator::less_or_equal;
  return std::make_unique<KeyRule>(Comparison::of_bytes(within, call.bytes()));
}

RulePointer row_key(Call& call) { return std::make_unique<KeyRule>(call.comparison()); }

RulePointer page(Call& call) { return std::make_unique<PageRule>(call.natural_number()); }

RulePointer key_only(Call& call) {
  const Pick::Change change = call.has_more() && call.boolean() ? Pick::length : Pick::blank;
  return row_rule([change](const Row& /*row*/, Picks& picks) {
    for (Pick& pick : picks) pick.changes |= change;
  });
}

RulePointer first_key_only(Call& /*call*/) {
  return row_rule([](const Row& /*row*/, Picks& picks) { picks.resize(1); });
}

template <std::string_view Cell::* Part>
RulePointer cell_part(Call& call) {
  return cell_rule([test = call.comparison()](const Cell& cell) { return test.passes(cell.*Part); });
}

RulePointer column_prefix(Call& call) {
  return cell_rule([start = call.bytes()](const Cell& cell) { return cell.qualifier.starts_with(start); });
}

RulePointer column_prefixes(Call& call) {
  std::vector<std::string> starts = {call.bytes()};
  while (call.has_more()) starts.push_back(call.bytes());
  // Once no prefix extends another, only the last one that is not after a qualifier can start it.
  std::ranges::sort(starts);
  std::vector<std::string> shortest;
  for (std::string& start : starts) {
    if (shortest.empty() || !start.starts_with(shortest.back())) shortest.push_back(std::move(start));
  }
  return cell_rule([sorted = std::move(shortest)](const Cell& cell) {
    const auto after = std::upper_bound(sorted.begin(), sorted.end(), cell.qualifier);
    return after != sorted.begin() && cell.qualifier.starts_with(*std::prev(after));
  });
}

RulePointer column_range(Call& call) {
  const std::string least = call.bytes();
  const bool with_least = call.boolean();
  const std::string most = call.bytes();
  const bool with_most = call.boolean();
  KeyRange range{least.empty() || with_least ? least : least + '\0',
                 most.empty() || !with_most ? most : most + '\0'};
  return cell_rule([names = std::move(range)](const Cell& cell) { return names.contains(cell.qualifier); });
}

RulePointer column_window(int64_t limit, int64_t offset) {
  return row_rule([=](const Row& row, Picks& picks) {
    const Cell* previous = nullptr;
    int64_t column = -1;
    keep_cells(row, picks, [&](const Cell& cell) {
      const bool newest =
          previous == nullptr || cell.qualifier != previous->qualifier || cell.family != previous->family;
      previous = &cell;
      if (newest) ++column;
      return newest && column >= offset && column - offset < limit;
    });
  });
}

RulePointer column_count(Call& call) { return column_window(call.natural_number(), 0); }

RulePointer column_pagination(Call& call) {
  const int64_t limit = call.natural_number();
  return column_window(limit, call.natural_number());
}

RulePointer timestamps(Call& call) {
  std::vector<int64_t> times;
  while (call.has_more()) times.push_back(call.natural_number());
  std::ranges::sort(times);
  return cell_rule([sorted = std::move(times)](const Cell& cell) {
    return std::ranges::binary_search(sorted, cell.timestamp);
  });
}

RulePointer column_value(Call& call) {
  const Column column(call);
  return cell_rule([column, test = call.comparison()](const Cell& cell) {
    return column.holds(cell) && test.passes(cell.value);
  });
}

RulePointer single_column_value(Call& call, uint8_t change) {
  const Column column(call);
  Comparison comparison = call.comparison();
  const bool has_flags = call.has_more();
  const bool drops_missing = has_flags && call.boolean();
  const bool newest_only = !has_flags || call.boolean();
  return row_rule([=, test = std::move(comparison)](const Row& row, Picks& picks) {
    bool found = false;
    bool passed = false;
    for (Pick& pick : picks) {
      const Cell& cell = row.cells[pick.cell];
      if (!column.holds(cell)) continue;
      if (!found || !newest_only) passed = passed || test.passes(cell.value);
      found = true;
      pick.changes |= change;
    }
    if (found ? !passed : drops_missing) picks.clear();
  });
}

RulePointer dependent_column(Call& call) {
  const Column column(call);
  const bool drops_column = call.has_more() && call.boolean();
  std::optional<Comparison> comparison;
  if (call.has_more()) comparison = call.comparison();
  return row_rule([=, test = std::move(comparison), times = std::vector<int64_t>()](const Row& row,
                                                                                    Picks& picks) mutable {
    times.clear();  // newest first, as the versions are
    keep_cells(row, picks, [&](const Cell& cell) {
      if (!column.holds(cell)) return true;
      if (test && !test->passes(cell.value)) return false;
      times.push_back(cell.timestamp);
      return !drops_column;
    });
    keep_cells(row, picks, [&](const Cell& cell) {
      return std::ranges::binary_search(times, cell.timestamp, std::ranges::greater());
    });
  });
}

constexpr std::string_view compared = "OPERATOR, 'TYPE:OPERAND'";
constexpr std::string_view column_tested =
    "'FAMILY', 'QUALIFIER', OPERATOR, 'TYPE:OPERAND'[, DROP_IF_MISSING, NEWEST_ONLY]";

constexpr Term terms[] = {
    {"ColumnCountGetFilter", "COLUMNS", column_count},
    {"ColumnPaginationFilter", "LIMIT, OFFSET", column_pagination},
    {"ColumnPrefixFilter", "'PREFIX'", column_prefix},
    {"ColumnRangeFilter", "'MIN', MIN_INCLUDED, 'MAX', MAX_INCLUDED", column_range},
    {"ColumnValueFilter", "'FAMILY', 'QUALIFIER', OPERATOR, 'TYPE:OPERAND'", column_value},
    {"DependentColumnFilter", "'FAMILY', 'QUALIFIER'[, DROP_COLUMN[, OPERATOR, 'TYPE:OPERAND']]",
     dependent_column},
    {"FamilyFilter", compared, cell_part<&Cell::family>},
    {"FirstKeyOnlyFilter", "", first_key_only},
    {"InclusiveStopFilter", "'ROW'", inclusive_stop},
    {"KeyOnlyFilter", "[LENGTH_AS_VALUE]", key_only},
    {"MultipleColumnPrefixFilter", "'PREFIX', ...", column_prefixes},
    {"PageFilter", "ROWS", page},
    {"PrefixFilter", "'PREFIX'", prefix},
    {"QualifierFilter", compared, cell_part<&Cell::qualifier>},
    {"RowFilter", compared, row_key},
    {"SingleColumnValueExcludeFilter", column_tested,
     [](Call& call) { return single_column_value(call, Pick::omit); }},
    {"SingleColumnValueFilter", column_tested, [](Call& call) { return single_column_value(call, 0); }},
    {"TimestampsFilter", "TIMESTAMP, ...", timestamps},
    {"ValueFilter", compared, cell_part<&Cell::value>},
};

}  // namespace

const Term& find_term(std::string_view name) {
  const auto* found = std::ranges::find(terms, name, &Term::name);
  if (found != std::end(terms)) return *found;
  std::string message = "no filter is named " + quote(name) + "; use one of";
  for (const Term& term : terms) message.append(&term == terms ? " " : ", ").append(term.name);
  throw Fault(name, message);
}

}  // namespace rowmill::storage::filtering
