// How often each URL occurs in a log of visits. The count is stored as decimal text.
#include <rowmill/job.hpp>

struct UrlCount {
  using Value = int64_t;
  using Combiner = rowmill::Sum;

  explicit UrlCount(rowmill::Setup& job)
      : field(job.field(job.param_as<uint32_t>("field", "4", "the URL's field, counted from 0"))),
        count(job.writes("type:count")) {}

  void map(const rowmill::Row& visit, rowmill::Emitter<int64_t>& out) const {
    const auto url = visit.text(field);
    if (!url) return out.skip();
    out.emit(*url, 1);
  }

  void reduce(std::string_view url, rowmill::Values<int64_t> counts, rowmill::Output& out) const {
    out.put(url, count, rowmill::sum(counts));
  }

  rowmill::Input<std::string_view> field;
  rowmill::Target<std::string_view> count;
};

ROWMILL_JOB("url-count", UrlCount)
