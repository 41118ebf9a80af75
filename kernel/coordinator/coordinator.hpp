#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace rowmill {

// The small, strongly consistent map that holds the catalog and decides commits. Any thread may call.
class Coordinator {
 public:
  // Values by key; nothing stands for a key that is absent.
  using Entries = std::map<std::string, std::optional<std::string>>;

  virtual ~Coordinator() = default;

  virtual std::map<std::string, std::string> read(std::string_view prefix) = 0;

  // Makes all of `changes`, durably, if every key of `expected` has that value; returns whether it did.
  // After `uncertain` the outcome is unknown until a later call has succeeded; any other error changed
  // nothing.
  virtual bool swap(const Entries& expected, const Entries& changes) = 0;

  // Throws `damaged`, naming the place, unless what it has stored is whole.
  virtual void verify() = 0;
};

}  // namespace rowmill
