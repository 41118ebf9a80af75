// What an export says about its table, as lines: F:Q=TYPE, F/versions=N, F/min-versions=N and F/ttl=SECONDS.
#pragma once

#include <rowmill/place.hpp>

#include <map>
#include <string>
#include <string_view>

namespace rowmill::importing {

struct Declarations {
  // Returns whether any line was news. Throws at one that is malformed, or that gives a column a second type.
  // Of two settings for a family, the greater holds.
  bool add(std::string_view lines);

  std::map<std::string, FamilySettings, std::less<>> families;
  std::map<std::string, Type, std::less<>> types;  // by F:Q
};

}  // namespace rowmill::importing
