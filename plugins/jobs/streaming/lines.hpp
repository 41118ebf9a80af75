// The lines of Hadoop Streaming's protocol.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace streaming {

// Cuts bytes that come in pieces into lines, which end with LF, CRLF or CR.
class LineCutter {
 public:
  template <class Take>
  void add(std::string_view bytes, const Take& take) {
    if (bytes.empty()) return;
    size_t begin = after_return_ && bytes.front() == '\n' ? 1 : 0;
    after_return_ = bytes.back() == '\r';
    // Each is searched for again only once it has been passed.
    size_t next_feed = bytes.find('\n', begin);
    size_t next_return = bytes.find('\r');
    for (size_t end = 0; (end = std::min(next_feed, next_return)) != std::string_view::npos;) {
      const std::string_view line = bytes.substr(begin, end - begin);
      if (unfinished_.empty()) {
        take(line);
      } else {
        unfinished_ += line;
        flush(take);
      }
      begin = end + (end == next_return && end + 1 == next_feed ? 2 : 1);
      if (next_feed < begin) next_feed = bytes.find('\n', begin);
      if (next_return < begin) next_return = bytes.find('\r', begin);
    }
    unfinished_ += bytes.substr(begin);
  }

  // Gives what there is of a line that has not ended.
  template <class Take>
  void flush(const Take& take) {
    if (!unfinished_.empty()) take(std::exchange(unfinished_, {}));
  }

  size_t unfinished_bytes() const { return unfinished_.size(); }

 private:
  std::string unfinished_;
  bool after_return_ = false;
};

struct Record {
  std::string_view key;
  std::optional<std::string_view> value;  // nothing if the line is all key
};

// Where a line's key ends: at the separator after so many fields, or else with the line.
struct KeyFields {
  std::string_view key_of(std::string_view line) const {
    size_t end = line.find(separator);
    for (size_t field = 1; field < count && end != std::string_view::npos; ++field)
      end = line.find(separator, end + separator.size());
    return line.substr(0, end);
  }

  // `rest` is what follows the key in its line.
  Record record(std::string_view key, std::string_view rest) const {
    return {key, rest.empty() ? std::nullopt : std::optional(rest.substr(separator.size()))};
  }

  Record cut(std::string_view line) const {
    const std::string_view key = key_of(line);
    return record(key, line.substr(key.size()));
  }

  std::string separator;
  size_t count = 1;
};

}  // namespace streaming
