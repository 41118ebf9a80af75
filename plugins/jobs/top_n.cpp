// The N rows of each group that have the greatest number in a column. It shows a value that is a struct with
// a vector in it, and a combiner of the job's own.
#include <rowmill/job.hpp>
#include <rowmill/structs.hpp>

#include <algorithm>
#include <cmath>
#include <string>
#include <tuple>
#include <vector>

#include "table_input.hpp"

struct TopN {
  struct Entry {
    double number = 0;
    int64_t rest = 0;  // what a long loses as a double
    std::string row;
    std::string stored;
    ROWMILL_FIELDS(number, rest, row, stored)

    // Whether this ranks before `other`. Of equal numbers, the lesser row key does.
    bool operator<(const Entry& other) const {
      return std::tie(other.number, other.rest, row) < std::tie(number, rest, other.row);
    }
  };

  struct Value {
    uint32_t limit = 0;
    std::vector<Entry> best;  // a heap, with the last in rank in front
    ROWMILL_FIELDS(limit, best)
  };

  struct Combiner {
    void operator()(Value& total, const Value& more) const {
      for (const Entry& entry : more.best) {
        if (total.best.size() < total.limit) {
          total.best.push_back(entry);
        } else if (entry < total.best.front()) {
          std::pop_heap(total.best.begin(), total.best.end());
          total.best.back() = entry;
        } else {
          continue;
        }
        std::push_heap(total.best.begin(), total.best.end());
      }
    }
  };

  explicit TopN(rowmill::Setup& job)
      : group(job, 0, job.required_param("group", "the column whose values are the groups")),
        by(job, 0, job.required_param("by", "the column of numbers to rank a group's rows by")),
        one{job.param_as<uint32_t>("n", "10", "how many rows of each group to keep"), {Entry()}},
        top_row(job.writes("top:row")),
        top_value(job.writes_stored("top:value", by.type())) {
    job.expects_inputs(1);
    if (one.limit == 0) job.refuse("-D n must be 1 or more");
  }

  void map(const rowmill::Row& row, rowmill::Emitter<Value>& out) {
    const auto name = group.text(row);
    const auto stored = by.stored(row);
    if (!name || !stored) return out.skip();
    Entry& entry = one.best.front();
    std::tie(entry.number, entry.rest) = to_number(*stored);
    if (std::isnan(entry.number)) return out.skip();
    entry.row = row.key();
    entry.stored = *stored;
    out.emit(*name, one);
  }

  void reduce(std::string_view name, rowmill::Values<Value> parts, rowmill::Output& out) const {
    std::vector<Entry> best = rowmill::combine<Combiner>(parts).best;
    std::sort_heap(best.begin(), best.end());
    const size_t digits = std::to_string(one.limit).size();
    for (size_t index = 0; index < best.size(); ++index) {
      const std::string rank = std::to_string(index + 1);
      const std::string row = std::string(name).append(":").append(digits - rank.size(), '0').append(rank);
      out.put(row, top_row, best[index].row);
      out.put(row, top_value, best[index].stored);
    }
  }

  // A column without a type holds decimal text.
  std::pair<double, int64_t> to_number(std::string_view stored) const {
    const auto split = []<class T>(T value) {
      const auto rounded = static_cast<double>(value);
      const auto rest = std::is_integral_v<T> ? static_cast<long double>(value) - rounded : 0;
      return std::pair(rounded, static_cast<int64_t>(rest));
    };
    if (by.type() != rowmill::Type::string) {
      return rowmill::visit_number_type(
          by.type(), [&]<class T>(T) { return split(rowmill::from_stored<T>(stored.data())); });
    }
    if (const auto whole = rowmill::parse_number<int64_t>(stored)) return split(*whole);
    if (const auto real = rowmill::parse_number<double>(stored)) return split(*real);
    by.refuse(stored, "number");
  }

  TableField group;
  TableField by;
  Value one;  // reused, so that map allocates nothing
  rowmill::Target<std::string_view> top_row;
  rowmill::Target<std::string_view> top_value;
};

ROWMILL_JOB("top-n", TopN)
