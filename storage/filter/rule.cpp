#include "storage/filter/rule.hpp"

#include <algorithm>
#include <utility>

namespace rowmill::storage::filtering {
namespace {

Traits joint_traits(const std::vector<RulePointer>& rules) {
  Traits joint{.by_key = true};
  for (const RulePointer& rule : rules) {
    joint.by_key &= rule->traits().by_key;
    joint.remembers |= rule->traits().remembers;
    joint.watches |= rule->traits().watches;
  }
  return joint;
}

class All final : public Rule {
 public:
  // As in HBase, a row's key is judged before its cells, and a WHILE over keys sees every key.
  explicit All(std::vector<RulePointer> rules) : Rule(joint_traits(rules)), rules_(std::move(rules)) {
    std::ranges::stable_sort(rules_, {}, [](const RulePointer& rule) {
      return rule->traits().ends_by_key ? 0 : rule->traits().by_key ? 1 : 2;
    });
  }

  void narrow(const Row& row, Picks& picks) override {
    for (const RulePointer& rule : rules_) {
      rule->narrow(row, picks);
      if (picks.empty()) return;
    }
  }

  void count_row() override {
    for (const RulePointer& rule : rules_) rule->count_row();
  }

  bool finished() const override { return std::ranges::any_of(rules_, &Rule::finished); }

  KeyRange bounds() const override {
    KeyRange range;
    for (const RulePointer& rule : rules_) {
      range = range.intersect(rule->bounds());
      if (rule->traits().watches) break;
    }
    return range;
  }

  bool passes(std::string_view key) const override { return passes_from(0, key); }

  void select(const ColumnView& keys, uint32_t begin, uint32_t end, std::vector<uint32_t>& rows) override {
    if (rules_.empty()) return Rule::select(keys, begin, end, rows);
    const auto earlier = std::ssize(rows);
    rules_.front()->select(keys, begin, end, rows);
    const auto fails = [&](uint32_t row) { return !passes_from(1, value_at(keys, row)); };
    rows.erase(std::remove_if(rows.begin() + earlier, rows.end(), fails), rows.end());
  }

 private:
  bool passes_from(size_t first, std::string_view key) const {
    return std::ranges::all_of(std::span(rules_).subspan(first),
                               [&](const RulePointer& rule) { return rule->passes(key); });
  }

  std::vector<RulePointer> rules_;
};

class Any final : public Rule {
 public:
  explicit Any(std::vector<RulePointer> rules) : Rule(joint_traits(rules)), rules_(std::move(rules)) {}

  void narrow(const Row& row, Picks& picks) override {
    constexpr uint8_t passed = 0x80;
    marks_.assign(row.cells.size(), 0);
    passing_.clear();
    for (const RulePointer& rule : rules_) {
      trial_ = picks;
      rule->narrow(row, trial_);
      if (!trial_.empty()) passing_.push_back(rule.get());
      for (const Pick& pick : trial_) marks_[pick.cell] |= passed | pick.changes;
    }
    std::erase_if(picks, [&](const Pick& pick) { return marks_[pick.cell] == 0; });
    for (Pick& pick : picks) pick.changes = marks_[pick.cell] & ~passed;
  }

  void count_row() override {
    for (Rule* rule : passing_) rule->count_row();
  }

  bool finished() const override { return std::ranges::all_of(rules_, &Rule::finished); }

  KeyRange bounds() const override {
    KeyRange hull = rules_.front()->bounds();
    for (const RulePointer& rule : std::span(rules_).subspan(1)) {
      const KeyRange range = rule->bounds();
      hull.start = std::min(hull.start, range.start);
      hull.stop = hull.stop.empty() || range.stop.empty() ? "" : std::max(hull.stop, range.stop);
    }
    return hull;
  }

  bool passes(std::string_view key) const override {
    return std::ranges::any_of(rules_, [&](const RulePointer& rule) { return rule->passes(key); });
  }

 private:
  std::vector<RulePointer> rules_;
  std::vector<Rule*> passing_;  // those that passed the last row
  std::vector<uint8_t> marks_;  // by cell
  Picks trial_;
};

class Skip final : public Rule {
 public:
  explicit Skip(RulePointer rule) : Rule(rule->traits()), rule_(std::move(rule)) {}

  void narrow(const Row& row, Picks& picks) override {
    const size_t shown = picks.size();
    rule_->narrow(row, picks);
    if (picks.size() != shown) picks.clear();
  }

  void count_row() override { rule_->count_row(); }
  bool finished() const override { return rule_->finished(); }
  KeyRange bounds() const override { return rule_->bounds(); }

 private:
  RulePointer rule_;
};

class While final : public Rule {
 public:
  explicit While(RulePointer rule)
      : Rule({.remembers = true,
              .watches = true,
              .ends_by_key = rule->traits().by_key || rule->traits().ends_by_key}),
        rule_(std::move(rule)) {}

  void narrow(const Row& row, Picks& picks) override {
    if (ended_) return picks.clear();
    shown_ = picks;
    rule_->narrow(row, picks);
    ended_ = picks.size() != shown_.size();
    picks.erase(std::ranges::mismatch(picks, shown_, {}, &Pick::cell, &Pick::cell).in1, picks.end());
  }

  void count_row() override { rule_->count_row(); }
  bool finished() const override { return ended_; }

 private:
  RulePointer rule_;
  Picks shown_;
  bool ended_ = false;
};

}  // namespace

RulePointer all_of(std::vector<RulePointer> rules) {
  if (rules.size() == 1) return std::move(rules.front());
  return std::make_unique<All>(std::move(rules));
}

RulePointer any_of(std::vector<RulePointer> rules) {
  if (rules.size() == 1) return std::move(rules.front());
  return std::make_unique<Any>(std::move(rules));
}

RulePointer skip_unless(RulePointer rule) {
  if (rule->traits().by_key) return rule;
  return std::make_unique<Skip>(std::move(rule));
}

RulePointer only_while(RulePointer rule) { return std::make_unique<While>(std::move(rule)); }

}  // namespace rowmill::storage::filtering
