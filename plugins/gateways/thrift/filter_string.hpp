// Our filter language is HBase's, except that its strings have \xHH escapes and its regexes are RE2's.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rowmill::thrift {

// The filters of a ScanSpec that mean what `expression` means to HBase. An empty one is none.
std::vector<std::string> filters_from_string(std::string_view expression);

// A string of our language, with its quotes, that holds exactly these bytes.
std::string filter_literal(std::string_view bytes);
// The comparator, with its quotes, for a regex in our syntax.
std::string regex_comparator(std::string_view regex);
// Throws at a filter so long that translating it would be wasted.
void check_filter_size(std::string_view filter);

}  // namespace rowmill::thrift
