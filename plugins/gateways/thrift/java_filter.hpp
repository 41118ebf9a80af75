#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rowmill::thrift {

// The filters of a ScanSpec for a filter as Java's client sends it: a protobuf message with the name of its
// class and that class's own message. Throws, naming it, at a filter or comparator that we have no like of.
std::vector<std::string> filters_from_java(std::string_view bytes);

}  // namespace rowmill::thrift
