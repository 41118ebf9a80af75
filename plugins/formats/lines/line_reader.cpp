#include <algorithm>

#include "plugins/formats/lines/line_format.hpp"

namespace rowmill::formats {
namespace {

// Small enough to be in the cache still when map reads it.
constexpr size_t chunk_bytes = size_t{256} << 10;
// No power of two, so that the arrays of a batch's columns do not compete for the same cache sets.
constexpr size_t max_batch_rows = 4200;
constexpr size_t max_batch_fields = 40'000;

}  // namespace

// Notes where the wanted fields of each record lie in the chunk.
class LineReader::Builder {
 public:
  Builder(size_t slots, size_t capacity)
      : slots_(slots),
        capacity_(capacity),
        offsets_(2 * slots * capacity * sizeof(uint32_t)),
        positions_(capacity * sizeof(uint64_t)) {}

  bool is_full() const { return rows_ == capacity_; }

  [[gnu::always_inline]] void set(size_t slot, FieldSpan field) {
    begins(slot)[rows_] = field.begin;
    ends(slot)[rows_] = field.end;
  }

  void undouble(size_t slot, char* chunk) {
    uint32_t& end = ends(slot)[rows_];
    end = static_cast<uint32_t>(undouble_quotes(chunk + begins(slot)[rows_], chunk + end) - chunk);
  }

  // Keeps the record whose first `filled_slots` fields have been set.
  [[gnu::always_inline]] void add(uint64_t position, uint32_t begin, size_t filled_slots) {
    for (size_t slot = filled_slots; slot < slots_; ++slot) {
      if (present_.empty())
        std::memset(present_.extend(slots_ * present_bytes()), 0xFF, slots_ * present_bytes());
      present(slot)[rows_ / 8] &= static_cast<uint8_t>(~(1U << (rows_ % 8)));
      set(slot, {begin, begin});
    }
    reinterpret_cast<uint64_t*>(positions_.data())[rows_++] = position;
  }

  Records finish(const std::vector<uint32_t>& slots, std::shared_ptr<const Buffer> chunk) && {
    Records records{.rows = static_cast<uint32_t>(rows_), .positions = std::move(positions_)};
    for (const uint32_t slot : slots) {
      records.columns.push_back({.data = chunk->data(),
                                 .begins = reinterpret_cast<const char*>(begins(slot)),
                                 .ends = reinterpret_cast<const char*>(ends(slot)),
                                 .present = present_.empty() ? nullptr : present(slot),
                                 .values = records.rows});
    }
    records.buffers.push_back(std::move(offsets_));
    records.buffers.push_back(std::move(present_));
    records.shared = std::move(chunk);
    return records;
  }

 private:
  uint32_t* begins(size_t slot) {
    return reinterpret_cast<uint32_t*>(offsets_.data()) + 2 * slot * capacity_;
  }
  uint32_t* ends(size_t slot) { return begins(slot) + capacity_; }
  size_t present_bytes() const { return (capacity_ + 7) / 8; }
  uint8_t* present(size_t slot) {
    return reinterpret_cast<uint8_t*>(present_.data()) + slot * present_bytes();
  }

  size_t slots_;
  size_t capacity_;
  size_t rows_ = 0;
  Buffer offsets_;
  Buffer positions_;
  Buffer present_;  // empty until a field is absent
};

LineReader::LineReader(const InputFile& input, std::string_view split)
    : path_(input.path),
      file_(input),
      skips_bad_lines_(input.option("skip-bad-lines").has_value()),
      skipped_(input.option("encoding").value_or("")) {
  if (split.size() != sizeof(LineSplit) + input.fields.size() * sizeof(uint32_t)) {
    throw Error(ErrorCode::invalid, "the split was not planned for these fields");
  }
  split_ = load<LineSplit>(split.data());
  for (size_t field = 0; field < input.fields.size(); ++field) {
    slots_.push_back(load<uint32_t>(split.data() + sizeof(LineSplit), field));
  }
  numbers_ = slots_;
  std::ranges::sort(numbers_);
  numbers_.erase(std::unique(numbers_.begin(), numbers_.end()), numbers_.end());
  for (uint32_t& slot : slots_) {
    slot = static_cast<uint32_t>(std::ranges::lower_bound(numbers_, slot) - numbers_.begin());
  }
  numbers_.push_back(UINT32_MAX);
  source_ = file_.read(split_.begin, split_.end);
  chunk_begin_ = split_.begin;
}

std::optional<Records> LineReader::next(const Summary& summary) {
  for (;;) {
    if ((!tokenizer_ || tokenizer_->at_end() || unfinished_) && !read_chunk()) return std::nullopt;
    Records records = tokenize(summary);
    if (records.rows > 0) return records;
  }
}

// The new chunk starts with the old one's unfinished record. It is at least twice as long as that, so that a
// long record costs linear time.
bool LineReader::read_chunk() {
  const std::string_view kept = tokenizer_ ? chunk_->view().substr(tokenizer_->offset()) : "";
  const bool in_quotes = unfinished_ && unfinished_->status == Record::open_quote;
  if (in_quotes && (is_last_chunk_ || kept.size() > max_record_bytes)) {
    refuse(unfinished_->quote, std::string("a quote opens here and is not closed") +
                                   (is_last_chunk_ ? "" : " within the limit of 256 MiB"));
  }
  if (is_last_chunk_) return false;
  if (kept.size() > max_record_bytes) refuse(tokenizer_->offset(), "the line is over the limit of 256 MiB");

  const uint64_t left = split_.end - (chunk_begin_ + (chunk_ ? chunk_->size() : 0));
  const size_t count = std::min(
      {left, uint64_t{std::max(chunk_bytes, kept.size())}, uint64_t{max_record_bytes + 1 - kept.size()}});
  auto chunk = std::make_shared<Buffer>(kept.size() + count + 1);
  chunk->append(kept);
  is_last_chunk_ = !source_->append_to(*chunk, count) || count == left;
  if (tokenizer_) chunk_begin_ += tokenizer_->offset();
  chunk_ = std::move(chunk);
  tokenizer_.emplace(chunk_->view(), is_last_chunk_, split_.dialect, marks_);
  unfinished_.reset();
  return true;
}

Records LineReader::tokenize(const Summary& summary) {
  Tokenizer tokenizer = *tokenizer_;  // a local copy stays in registers
  const uint32_t* numbers = numbers_.data();
  const size_t slots = numbers_.size() - 1;
  const uint32_t max_width = split_.max_width;
  const bool has_fields = split_.dialect.has_fields();
  Builder builder(slots, std::min({max_batch_rows, max_batch_fields / (slots + 1) + 1,
                                   chunk_->size() - tokenizer.offset()}));
  std::vector<size_t> slots_to_undouble;
  while (!tokenizer.at_end() && !builder.is_full()) {
    size_t slot = 0;
    slots_to_undouble.clear();
    const Record record =
        tokenizer.next([&](uint32_t number, FieldSpan field) __attribute__((always_inline)) {
          if (number != numbers[slot]) return;
          if (field.has_doubled_quotes) slots_to_undouble.push_back(size_t{slot});
          builder.set(slot++, field);
        });
    if (record.status != Record::whole || (has_fields && (record.width < 2 || record.width > max_width))) {
      if (!record.ended()) {
        unfinished_ = record;
        break;
      }
      if (!admit(record, summary)) continue;
    }
    for (const size_t quoted : slots_to_undouble) builder.undouble(quoted, chunk_->data());
    builder.add(chunk_begin_ + record.begin, record.begin, slot);
  }
  tokenizer_ = tokenizer;
  summary.count("EMPTY_LINES", std::exchange(empty_lines_, 0));
  summary.count("BAD_LINES", std::exchange(bad_lines_, 0));
  return std::move(builder).finish(slots_, chunk_);
}

bool LineReader::admit(Record record, const Summary& summary) {
  if (record.status == Record::whole && record.width <= split_.max_width) {
    const std::string_view rest = chunk_->view().substr(record.begin);
    const size_t first = record.fields == 1 ? rest.find_first_not_of(' ') : 0;
    const bool is_blank = first == std::string_view::npos || rest[first] == '\n' || rest[first] == '\r';
    if (record.width == 0 || is_blank) {
      ++empty_lines_;
      return false;
    }
    if (record.fields > 1 || !split_.needs_separator) return true;
  }
  if (!skips_bad_lines_) {
    refuse(record.begin,
           fault_in(record) + (record.status == Record::text_after_quote
                                   ? "; write a quote inside quotes twice"
                                   : "; mend the line, or pass over such lines with --skip-bad-lines"));
  }
  ++bad_lines_;
  if (const uint64_t position = chunk_begin_ + record.begin; skipped_.is_early(path_, position))
    summary.note(SkippedLines::note(path_, skipped_.locate(path_, position), fault_in(record)));
  return false;
}

std::string LineReader::fault_in(Record record) const {
  if (record.status == Record::text_after_quote) return "a field goes on after its closing quote";
  const std::string found = record.fields == 1
                                ? "no " + separator_name(split_.dialect.separator) + " and so 1 field"
                                : std::to_string(record.width) + " fields";
  return found + ", but " + std::to_string(split_.max_width) + (split_.max_width == 1 ? " is" : " are") +
         " expected";
}

void LineReader::refuse(size_t offset, const std::string& reason) const {
  throw Error(ErrorCode::invalid, file_.locate(chunk_begin_ + offset) + ": " + reason);
}

}  // namespace rowmill::formats
