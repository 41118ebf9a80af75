// How often each word occurs in a text.
#include <rowmill/job.hpp>

struct WordCount {
  using Value = int64_t;
  using Combiner = rowmill::Sum;

  explicit WordCount(rowmill::Setup& job) : line(job.field(0)), count(job.writes<int32_t>("cf:count")) {}

  void map(const rowmill::Row& record, rowmill::Emitter<int64_t>& out) const {
    const auto text = record.text(line);
    if (!text) return out.skip();
    rowmill::for_each_word(*text, [&](std::string_view word) { out.emit(word, 1); });
  }

  void reduce(std::string_view word, rowmill::Values<int64_t> counts, rowmill::Output& out) const {
    out.put(word, count, rowmill::sum(counts));
  }

  rowmill::Input<std::string_view> line;
  rowmill::Target<int32_t> count;
};

ROWMILL_JOB("wordcount", WordCount)
