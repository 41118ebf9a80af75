// Jobs as users write them, over a column whose values repeat.
#include <rowmill/job.hpp>

#include <string>

// For each shop, and for each shop's first letter: the number of sales and the largest.
struct Sales {
  struct Value {
    int64_t sales;
    int32_t largest;
  };
  struct Combiner {
    void operator()(Value& total, const Value& more) const {
      total = {total.sales + more.sales, std::max(total.largest, more.largest)};
    }
  };

  explicit Sales(rowmill::Setup& job)
      : shop(job.reads("s:shop")), amount(job.reads<int32_t>("s:amount")), summary(job.writes("s:summary")) {}

  void map(const rowmill::Row& sale, rowmill::Emitter<Value>& out) const {
    const auto name = sale.text(shop);
    if (!name) return out.skip();
    const Value value{1, sale.get(amount).value_or(0)};
    out.emit(*name, value);
    out.emit(name->substr(0, 1), value);
  }

  void reduce(std::string_view name, rowmill::Values<Value> values, rowmill::Output& out) const {
    const Value total = rowmill::combine<Combiner>(values);
    out.put(name, summary, std::to_string(total.sales) + " " + std::to_string(total.largest));
  }

  rowmill::Input<std::string_view> shop;
  rowmill::Input<int32_t> amount;
  rowmill::Target<std::string_view> summary;
};

ROWMILL_JOB("sales", Sales)

// The same number of sales for each shop, from a map that runs once for each value.
struct Shops {
  using Value = Sales::Value;
  using Combiner = Sales::Combiner;

  explicit Shops(rowmill::Setup& job)
      : refused(job.param("refuse", "")), shop(job.reads("s:shop")), sales(job.writes("s:sales")) {
    job.map_depends_only_on_columns();
  }

  void map(const rowmill::Row& sale, rowmill::Emitter<Value>& out) const {
    const auto name = sale.text(shop);
    if (!name) return out.skip();
    if (*name == refused) throw std::runtime_error("refused");
    out.emit(*name, {1, 0});
  }

  void reduce(std::string_view name, rowmill::Values<Value> values, rowmill::Output& out) const {
    out.put(name, sales, rowmill::combine<Combiner>(values).sales);
  }

  std::string refused;
  rowmill::Input<std::string_view> shop;
  rowmill::Target<std::string_view> sales;
};

ROWMILL_JOB("shops", Shops)
