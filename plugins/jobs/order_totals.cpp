// Each user's spending in one year, from orders whose keys are USER:yyyyMMddHHmmssSSS.
#include <rowmill/job.hpp>

#include <string>

struct OrderTotals {
  using Value = rowmill::PreciseTotal;
  using Combiner = rowmill::Sum;

  explicit OrderTotals(rowmill::Setup& job)
      : suffix(":" + job.param("year", "2018", "the year to total")),
        money(job.reads<double>("cf1:money")),
        total(job.writes<double>("cf1:total")) {
    job.filter("RowFilter(=, " + rowmill::filter_string("regexstring:^.*" + suffix + ".*$") + ")");
  }

  void map(const rowmill::Row& order, rowmill::Emitter<Value>& out) const {
    const auto amount = order.get(money);
    if (!amount) return out.skip();
    const std::string_view key = order.key();
    out.emit(key.substr(0, key.find(':')), {*amount});
  }

  void reduce(std::string_view user, rowmill::Values<Value> amounts, rowmill::Output& out) const {
    out.put(std::string(user) + suffix, total, rowmill::sum(amounts).value());
  }

  std::string suffix;
  rowmill::Input<double> money;
  rowmill::Target<double> total;
};

ROWMILL_JOB("order-totals", OrderTotals)
