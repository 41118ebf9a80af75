// Any executables as mapper and reducer, by the line protocol of Hadoop Streaming. A task starts its command
// with its first record, and a sole reducer that has none at its end.
#include <rowmill/job.hpp>

#include <optional>
#include <string>

#include "filter.hpp"
#include "line_input.hpp"
#include "line_output.hpp"

namespace streaming {
namespace {

// `step` is "map" or "reduce".
KeyFields key_fields(const rowmill::Setup& job, const std::string& step) {
  const std::string separator = "stream." + step + ".output.field.separator";
  const std::string count = "stream.num." + step + ".output.key.fields";
  KeyFields fields{job.param(separator, "\t", "what separates the fields of its lines"),
                   job.param_as<size_t>(count, "1", "how many of those fields are the key")};
  if (fields.separator.empty()) job.refuse("-D " + separator + " cannot be empty");
  if (fields.count == 0) job.refuse("-D " + count + " must be 1 or more");
  return fields;
}

}  // namespace

class Job {
 public:
  using Value = std::string_view;  // what follows the key in the mapper's line
  using Emitter = rowmill::Emitter<Value>;

  explicit Job(rowmill::Setup& job)
      : mapper_(command(job, "mapper", job.required_param("mapper", "the command that maps"))),
        input_(job),
        output_(job),
        map_fields_(key_fields(job, "map")),
        reduce_fields_(key_fields(job, "reduce")),
        reduce_separator_(job.param("stream.reduce.input.field.separator", "\t",
                                    "what the reducer gets between key and value")),
        status_matters_(job.param_as<bool>("stream.non.zero.exit.is.failure", "true",
                                           "whether an exit status other than 0 fails the job")) {
    const std::string reducer =
        job.param("reducer", "", "the command that reduces; empty to sort only, or NONE to map only");
    if (reducer == "NONE") {
      // A table sorts its rows anyway, and repeated keys must meet to be counted.
      if (!output_.is_table()) job.skips_reduce();
      reduce_fields_ = map_fields_;
    } else if (!reducer.empty()) {
      reducer_ = command(job, "reducer", reducer);
    }
  }

  template <class Out>
  void map(const rowmill::Row& row, Out& out) {
    if (!filter_)
      filter_.emplace(*mapper_, status_matters_,
                      std::vector{"mapreduce_map_input_file=" + std::string(row.file())});
    input_.append(row, filter_->input());
    filter_->pump(out, [&](std::string_view line) { take(line, out); });
  }

  void reduce(std::string_view key, rowmill::Values<Value> rests, rowmill::Output& out) {
    output_.expect(key);
    if (!reducer_) {
      for (const std::string_view rest : rests) output_.write(map_fields_.record(key, rest), out);
      return;
    }
    if (!filter_) filter_.emplace(*reducer_, status_matters_);
    rowmill::Buffer& lines = filter_->input();
    for (const std::string_view rest : rests) {
      lines.append(key);
      lines.append(reduce_separator_);
      lines.append(map_fields_.record(key, rest).value.value_or(""));
      lines.append_value('\n');
      filter_->pump(out, [&](std::string_view line) { take(line, out); });
    }
  }

  template <class Out>
  void cleanup(Out& out) {
    // Among several, an idle reducer is chance, and many a script would print a last group that it never
    // read.
    const bool is_sole_reducer = std::is_same_v<Out, rowmill::Output> && reducer_ && out.reducers() == 1;
    if (is_sole_reducer && !filter_) filter_.emplace(*reducer_, status_matters_);
    if (filter_) filter_->finish(out, [&](std::string_view line) { take(line, out); });
    filter_.reset();
  }

 private:
  // Nothing when the job is only asked for its parameters.
  static std::optional<Command> command(const rowmill::Setup& job, std::string_view role,
                                        std::string_view line) {
    try {
      return Command(role, line);
    } catch (const rowmill::Error& problem) {
      job.refuse(problem.what());
      return std::nullopt;
    }
  }

  void take(std::string_view line, Emitter& out) const {
    const std::string_view key = map_fields_.key_of(line);
    out.emit(key, line.substr(key.size()));
  }

  void take(std::string_view line, rowmill::Output& out) { output_.write(reduce_fields_.cut(line), out); }

  std::optional<Command> mapper_;
  std::optional<Command> reducer_;
  LineInput input_;
  LineOutput output_;
  KeyFields map_fields_;
  KeyFields reduce_fields_;  // of the lines that go to the output
  std::string reduce_separator_;
  bool status_matters_;
  std::optional<Filter> filter_;  // of the task in progress
};

}  // namespace streaming

using Streaming = streaming::Job;
ROWMILL_JOB("streaming", Streaming)
