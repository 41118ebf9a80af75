// A table's rows as JSON Lines. The lines, their splits and their positions are those of the format `text`.
#include <rowmill/field_names.hpp>

#include "plugins/formats/bytes/record_builder.hpp"
#include "plugins/formats/jsonl/row_parser.hpp"
#include "plugins/formats/lines/line_format.hpp"

namespace rowmill::formats {
namespace {

using Lines = LineFormat<Dialect{}>;

InputFile as_lines(InputFile input) {
  input.fields = {{.number = 0}};
  input.options.erase("header");
  input.options.erase("key");
  return input;
}

class JsonLinesFormat {
 public:
  static std::vector<std::string> header(const InputFile&) { return {}; }

  static std::vector<Split> plan(const InputFile& input, uint64_t split_bytes, const Summary& summary) {
    const RecordBuilder request_check(input);
    for (const std::string option : {"header", "separator"}) {
      if (input.option(option)) summary.note("--" + option + " does not apply to JSON Lines");
    }
    return Lines::plan(as_lines(input), split_bytes, summary);
  }

  static std::string locate(const InputFile& input, uint64_t position) {
    return Lines::locate(input, position);
  }

  JsonLinesFormat(InputFile input, std::string_view split)
      : input_(std::move(input)),
        lines_(as_lines(input_), split),
        records_(input_),
        skipped_(input_.option("encoding").value_or("")) {}

  std::optional<Records> next(const Summary& summary) {
    while (const std::optional<Records> lines = lines_.next(summary)) {
      for (uint32_t index = 0; index < lines->rows; ++index)
        add(value_at(lines->columns[0], index), load<uint64_t>(lines->positions.data(), index), summary);
      if (std::optional<Records> records = records_.take()) return records;
    }
    return std::nullopt;
  }

 private:
  void add(std::string_view line, uint64_t position, const Summary& summary) {
    if (trim(line).empty()) return summary.count("EMPTY_LINES", 1);
    try {
      const ParsedRow& row = parser_.parse(line);
      records_.add(position, {row.has_key ? std::optional(row.key.view()) : std::nullopt, row.cells.view(),
                              row.schema.view()});
    } catch (const Error& fault) {
      if (!is_utf8(line)) {
        throw Error(ErrorCode::invalid, locate(input_, position) +
                                            ": the line is not UTF-8; give the file's encoding with "
                                            "--encoding, such as --encoding windows-1252");
      }
      if (!input_.option("skip-bad-lines")) throw fault.within(locate(input_, position));
      summary.count("BAD_LINES", 1);
      if (skipped_.is_early(input_.path, position))
        summary.note(SkippedLines::note(input_.path, skipped_.locate(input_.path, position), fault.what()));
    }
  }

  InputFile input_;
  LineReader lines_;
  RowParser parser_;
  RecordBuilder records_;
  SkippedLines skipped_;
};

}  // namespace
}  // namespace rowmill::formats

using JsonLines = rowmill::formats::JsonLinesFormat;

ROWMILL_FORMAT("jsonl", JsonLines)
