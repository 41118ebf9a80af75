#include "plugins/formats/lines/layout.hpp"

#include <rowmill/field_names.hpp>

#include <algorithm>
#include <optional>

#include "plugins/formats/lines/column_names.hpp"
#include "plugins/formats/lines/sample.hpp"

namespace rowmill::formats {
namespace {

constexpr size_t first_sample_bytes = size_t{32} << 10;
constexpr size_t max_sample_bytes = size_t{16} << 20;
// The sample grows until it has this many lines: enough to see past a title to the table.
constexpr size_t enough_lines = 10;

bool can_separate(char byte) { return byte != '\n' && byte != '\r' && byte != '"'; }

char parse_separator(std::string_view option) {
  if (option == "\\t" || option == "tab") return '\t';
  const std::string bytes = unescape(option);
  if (bytes.size() == 1 && can_separate(bytes[0])) return bytes[0];
  throw Error(ErrorCode::invalid,
              "--separator must be `tab` or one byte that is no quote or line end, not " + quote(option));
}

// Whether `text` has commas, and each stands between two digits.
bool has_only_decimal_commas(std::string_view text) {
  const auto is_digit = [&](size_t at) { return at < text.size() && text[at] >= '0' && text[at] <= '9'; };
  size_t comma = text.find(',');
  if (comma == std::string_view::npos) return false;
  while (comma != std::string_view::npos && is_digit(comma - 1) && is_digit(comma + 1)) {
    comma = text.find(',', comma + 1);
  }
  return comma == std::string_view::npos;
}

std::vector<std::string> wanted_names(const InputFile& input) {
  std::vector<std::string> names;
  if (const std::optional<std::string_view> key = input.option("key")) names.emplace_back(*key);
  for (const InputFile::Field& field : input.fields) {
    if (!field.name.empty()) names.push_back(field.name);
  }
  return names;
}

class Survey {
 public:
  Survey(const InputFile& input, const TextFile& text, Dialect own)
      : input_(input),
        file_(text),
        source_(text.read(0)),
        has_header_(input.option("header").has_value()),
        wanted_(wanted_names(input)),
        by_name_(!wanted_.empty()),
        expected_fields_(by_name_ ? 0 : input.expected_fields) {
    layout_.dialect = own;
    for (const InputFile::Field& field : input.fields) {
      if (!field.name.empty() && !has_header_) {
        throw Error(ErrorCode::invalid, "the job reads the field " + quote(field.name) + "; give --header");
      }
      if (field.name.empty()) least_fields_ = std::max(least_fields_, uint64_t{field.number} + 1);
    }
  }

  Layout finish() && {
    read_more(first_sample_bytes);
    layout_.begin = check_text_start(start_.view());
    if (layout_.dialect.has_fields() || has_header_) {
      const bool must_guess = layout_.dialect.has_fields() && !take_stated_separator();
      Sample sample = take_sample();
      if (must_guess) sample = guess_separator(std::move(sample));
      layout_.dialect = sample.dialect();
      check_separated(sample);
      note_padding(sample);
      note_quotes(sample);
      if (has_header_) take_header(sample);
    }
    if (!layout_.is_empty) number_fields();
    return std::move(layout_);
  }

 private:
  std::string_view text() const { return start_.view().substr(layout_.begin); }
  void read_more(size_t count) { is_whole_ = !source_->append_to(start_, count); }

  // From --separator, or else from Excel's first line `sep=;`, which is never a record.
  bool take_stated_separator() {
    const std::optional<std::string_view> option = input_.option("separator");
    if (option) layout_.dialect.separator = parse_separator(*option);

    const std::string_view start = text().substr(0, 256);
    const std::string_view whole_line = start.substr(0, start.find_first_of("\r\n"));
    std::string_view line = whole_line;
    if (line.size() == 7 && line.starts_with('"') && line.ends_with('"')) line = line.substr(1, 5);
    if (line.size() != 5 || !line.starts_with("sep=") || !can_separate(line[4])) return option.has_value();
    const std::string_view rest = start.substr(whole_line.size());
    layout_.begin += whole_line.size() + (rest.starts_with("\r\n") ? 2 : std::min<size_t>(rest.size(), 1));
    if (!option) layout_.dialect = other_dialect(line[4]);
    layout_.notes.push_back("took the first line, " + quote(line) + ", to name the separator");
    return true;
  }

  // A file that turns out not to be separated by tabs is CSV, whatever it was called.
  Dialect other_dialect(char separator) const {
    return {separator, layout_.dialect.quoted || separator != '\t'};
  }

  Sample take_sample() {
    for (;; read_more(3 * start_.size())) {
      Sample sample(text(), is_whole_, layout_.dialect);
      if (is_whole_ || sample.lines().size() >= enough_lines || start_.size() >= max_sample_bytes)
        return sample;
    }
  }

  Sample guess_separator(Sample own) {
    const bool one_field_will_do =
        !by_name_ && (expected_fields_ == 1 || (expected_fields_ == 0 && least_fields_ == 1));
    const bool has_tabs = own.dialect().separator == '\t' && own.share_separated() > 0.5;
    if (one_field_will_do || has_tabs) return own;

    std::vector<Sample> rivals;
    for (const char separator : {'\t', ';', '|', ','}) {
      const std::string_view seen = own.lines().empty() ? text() : own.text();
      if (separator == own.dialect().separator || seen.find(separator) == std::string_view::npos) continue;
      rivals.emplace_back(text(), is_whole_, other_dialect(separator));
    }
    if (rivals.empty() || has_names(own)) return own;

    const auto named = std::ranges::find_if(rivals, [&](const Sample& rival) { return has_names(rival); });
    const Sample& chosen = named != rivals.end() ? *named : best_fitting(own, rivals);
    if (&chosen == &own) return own;
    layout_.notes.push_back("took " + separator_name(chosen.dialect().separator) + " as the separator" +
                            (chosen.dialect().quoted == own.dialect().quoted ? "" : ", with CSV's quoting") +
                            ", since it fits the columns; --separator sets another");
    return chosen;
  }

  bool has_names(const Sample& sample) const { return by_name_ && sample.header_with(wanted_) != nullptr; }

  const Sample& best_fitting(const Sample& own, const std::vector<Sample>& rivals) {
    const Sample* better = better_rival(own, rivals, expected_fields_);
    // Lines may be shorter than expected, but if they have no separator at all, another one is meant.
    if (better == nullptr && expected_fields_ != 0 && own.share_separated() <= 0.5) {
      better = better_rival(own, rivals, 0);
    }
    const Sample& best = better != nullptr ? *better : own;
    if (best.dialect().separator != ',') return best;

    // Commas cut many a line that they were not meant to.
    const auto share_cut = [&](const Sample& rival) { return &rival == &best ? 0 : rival.share_separated(); };
    const Sample& other = *std::ranges::max_element(rivals, {}, share_cut);
    if (share_cut(other) <= 0.5) return best;
    const bool commas_fit = expected_fields_ == 0 || best.share_with(expected_fields_) > 0.5;
    if (!has_decimal_commas(other)) {
      if (!commas_fit && share_cut(other) == 1) note_tie(best, other);
      return best;
    }
    if (commas_fit) refuse_tie(best, other);
    return other;
  }

  // Whether the commas are all decimal ones, in the table that `sample` finds below any title.
  bool has_decimal_commas(const Sample& sample) const {
    const Sample::Line* header = has_header_ ? sample.header(0) : nullptr;
    return has_only_decimal_commas(sample.text().substr(header == nullptr ? 0 : header->begin));
  }

  // The rival that reads more of the lines as a table of `fields` columns than `own` does, if any. With 0,
  // any number of columns will do that has the fields which the job reads.
  const Sample* better_rival(const Sample& own, const std::vector<Sample>& rivals, uint32_t fields) {
    const auto fit = [&](const Sample& sample) {
      if (fields != 0) return sample.share_with(fields);
      const uint32_t usual = sample.usual(&Record::fields);
      return usual >= std::max<uint64_t>(2, expected_fields_ == 0 ? least_fields_ : 0)
                 ? sample.share_with(usual)
                 : 0;
    };
    const Sample& best = *std::ranges::max_element(rivals, {}, fit);
    if (fit(best) == 0 || fit(best) < fit(own) || (fit(best) <= 0.5 && own.share_separated() > 0))
      return nullptr;

    if (fit(best) == fit(own)) {
      if (own.dialect().separator == ',' && has_decimal_commas(best)) refuse_tie(own, best);
      note_tie(own, best);
      return nullptr;
    }
    for (const Sample& rival : rivals) {
      if (&rival != &best && fit(rival) == fit(best) && best.dialect().separator != '\t')
        refuse_tie(best, rival);
    }
    return &best;
  }

  void note_tie(const Sample& taken, const Sample& other) {
    layout_.notes.push_back("took " + separator_name(taken.dialect().separator) +
                            " as the separator, though " + separator_name(other.dialect().separator) +
                            " fits too; --separator sets another");
  }

  [[noreturn]] static void refuse_tie(const Sample& one, const Sample& other) {
    throw Error(ErrorCode::invalid, "both " + separator_name(one.dialect().separator) + " and " +
                                        separator_name(other.dialect().separator) +
                                        " fit as the separator; say which with --separator");
  }

  // With the wrong separator each line would pass for a record that lacks all its fields but the first.
  void check_separated(const Sample& sample) {
    const auto is_plain = [](const Sample::Line& line) {
      return line.fields == 1 && line.status == Record::whole;
    };
    if (!sample.dialect().has_fields() || sample.lines().empty() || expected_fields_ < 2 ||
        !std::ranges::all_of(sample.lines(), is_plain)) {
      return;
    }
    const std::string message =
        std::to_string(expected_fields_) + " fields are expected, but the first lines have no " +
        separator_name(sample.dialect().separator) + "; give the separator with --separator";
    if (!input_.option("skip-bad-lines")) refuse(sample.lines().front().begin, message);
    layout_.notes.push_back(message);
  }

  void note_padding(const Sample& sample) {
    const std::string_view lines = sample.text();
    const char separator = sample.dialect().separator;
    size_t at = lines.find(separator);
    if (!sample.dialect().has_fields() || at == std::string_view::npos) return;
    while (at != std::string_view::npos && lines.substr(at + 1).starts_with(' '))
      at = lines.find(separator, at + 1);
    if (at == std::string_view::npos)
      layout_.notes.emplace_back("kept the space after each separator as part of the field");
  }

  void note_quotes(const Sample& sample) {
    const Dialect dialect = sample.dialect();
    const char between_quotes[] = {'"', dialect.separator, '"'};
    if (dialect.has_fields() && !dialect.quoted &&
        sample.text().find({between_quotes, sizeof between_quotes}) != std::string_view::npos) {
      layout_.notes.emplace_back(
          "kept the quotes around fields, since tsv has no quoting; read the file as csv:PATH to remove "
          "them");
    }
  }

  void take_header(const Sample& sample) {
    const Sample::Line* line = by_name_ ? sample.header_with(wanted_) : nullptr;
    if (line == nullptr) line = sample.header(expected_fields_);
    if (line == nullptr) {
      const char filler[] = {' ', '\t', '\r', '\n', sample.dialect().separator};
      const size_t first = text().find_first_not_of({filler, sizeof filler});
      layout_.is_empty = is_whole_ && first == std::string_view::npos;
      if (layout_.is_empty) return;
      refuse(std::min(first, text().size()),
             sample.lines().empty()
                 ? "found no header: a quote is not closed, or the line is over 16 MiB long"
                 : "found no header: none of the first lines has more than half of the fields filled");
    }
    if (line->status != Record::whole)
      refuse(line->begin, "a name in the header goes on after its closing quote");
    if (line->width > Sample::max_header_fields) refuse(line->begin, "the header has over a million fields");
    layout_.header = sample.names(*line);
    if (const auto above = line - sample.lines().data(); above > 0) {
      layout_.notes.push_back("took " + file_.locate(layout_.begin + line->begin) +
                              " as the header, and passed over the lines above it");
    }
    header_begin_ = layout_.begin + line->begin;
    if (const uint32_t width = sample.usual(&Record::width); !by_name_ && line->width < width) {
      layout_.notes.push_back("took " + file_.locate(header_begin_) + " as the header, though it has " +
                              std::to_string(line->width) + " fields and the lines below have " +
                              std::to_string(width) +
                              "; if it is a title, remove it, or the true header is read as a record");
    }
    if (const std::optional<std::string_view> key = input_.option("key"))
      with_context([&] { return file_.locate(header_begin_); },
                   [&] { check_column_names(layout_.header, *key); });
    layout_.begin += line->end;
  }

  void number_fields() {
    if (input_.expected_fields != 0) layout_.max_width = input_.expected_fields;
    layout_.needs_separator = input_.expected_fields >= 2 && layout_.dialect.has_fields();
    const FieldNames names(by_name_ ? layout_.header : std::vector<std::string>());
    const auto place = [&] { return file_.locate(header_begin_); };
    for (const InputFile::Field& field : input_.fields) {
      layout_.numbers.push_back(field.name.empty() ? field.number : with_context(place, [&] {
        return names.number_of(field.name);
      }));
    }
    if (!by_name_ || input_.expected_fields == 0) return;
    // Files may differ in their columns that have no name, so each is measured by its own header.
    const auto named =
        std::ranges::count_if(layout_.header, [](const auto& name) { return !trim(name).empty(); });
    if (std::cmp_greater(named, input_.expected_fields)) {
      throw Error(ErrorCode::invalid, place() + ": the header names " + std::to_string(named) +
                                          " fields, but " + std::to_string(input_.expected_fields) +
                                          " are expected");
    }
    layout_.max_width = static_cast<uint32_t>(layout_.header.size());
  }

  [[noreturn]] void refuse(size_t offset, const std::string& reason) const {
    throw Error(ErrorCode::invalid, file_.locate(layout_.begin + offset) + ": " + reason);
  }

  const InputFile& input_;
  const TextFile& file_;
  std::unique_ptr<Source> source_;
  bool has_header_;
  std::vector<std::string> wanted_;  // the names that the header must have
  bool by_name_;
  uint32_t expected_fields_;   // 0 where the header decides
  uint64_t least_fields_ = 0;  // that hold every field which the job reads by number
  Buffer start_;
  bool is_whole_ = false;
  uint64_t header_begin_ = 0;
  Layout layout_;
};

}  // namespace

std::string separator_name(char separator) { return separator == '\t' ? "tab" : quote({&separator, 1}); }

Layout find_layout(const InputFile& input, const TextFile& text, Dialect own) {
  return Survey(input, text, own).finish();
}

}  // namespace rowmill::formats
