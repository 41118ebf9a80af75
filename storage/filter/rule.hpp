// A compiled filter is a tree of rules: the language's filters at the leaves, and its operators above them.
#pragma once

#include <rowmill/column.hpp>

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "kernel/base/model.hpp"
#include "storage/cell.hpp"

namespace rowmill::storage::filtering {

struct Row {
  std::string_view key;
  std::span<const Cell> cells;
};

// A cell that has passed so far. Changes wait until every rule has run, so that each tests what is stored.
struct Pick {
  enum Change : uint8_t { blank = 1, length = 2, omit = 4 };
  uint32_t cell = 0;
  uint8_t changes = 0;
};

// In the order of the row's cells.
using Picks = std::vector<Pick>;

struct Traits {
  bool by_key = false;       // passes() alone decides
  bool remembers = false;    // a verdict depends on earlier rows
  bool watches = false;      // even on rows that were dropped, so none may be passed over
  bool ends_by_key = false;  // a WHILE over keys alone
};

class Rule {
 public:
  explicit Rule(Traits traits = {}) : traits_(traits) {}
  Rule(const Rule&) = delete;
  Rule& operator=(const Rule&) = delete;
  virtual ~Rule() = default;

  const Traits& traits() const { return traits_; }

  // Removes the picks that fail. There is at least one.
  virtual void narrow(const Row& row, Picks& picks) = 0;
  // The scan returns the row that narrow() has just passed.
  virtual void count_row() {}
  // Whether no later row can pass.
  virtual bool finished() const { return false; }
  // Leaving out the rows outside it changes no result.
  virtual KeyRange bounds() const { return {}; }

  // These two are only for rules that decide by key.
  virtual bool passes(std::string_view /*key*/) const { return true; }
  virtual void select(const ColumnView& keys, uint32_t begin, uint32_t end, std::vector<uint32_t>& rows) {
    for (uint32_t row = begin; row < end; ++row) {
      if (passes(value_at(keys, row))) rows.push_back(row);
    }
  }

 private:
  Traits traits_;
};

using RulePointer = std::unique_ptr<Rule>;

// AND, OR, SKIP and WHILE. An AND of nothing passes everything.
RulePointer all_of(std::vector<RulePointer> rules);
RulePointer any_of(std::vector<RulePointer> rules);
RulePointer skip_unless(RulePointer rule);
RulePointer only_while(RulePointer rule);

}  // namespace rowmill::storage::filtering
