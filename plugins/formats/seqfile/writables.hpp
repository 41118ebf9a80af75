// The classes whose objects a SequenceFile's keys and values may be.
#pragma once

#include <rowmill/buffer.hpp>

#include <string_view>

#include "plugins/formats/hadoop/encoding.hpp"

namespace rowmill::formats {

struct Writable {
  std::string_view java_class;
  // Reads one object as a job's field, which may lie in `scratch`. A number is decimal text. Null for the
  // class that has no value.
  std::string_view (*read)(HadoopBytes& serialized, Buffer& scratch);

  // Throws, naming the class, unless it is one of those that can be read.
  static const Writable& of_class(std::string_view java_class);
};

// The values of HBase's Export. Their field has the packed cells of <rowmill/cells.hpp>.
inline constexpr std::string_view result_class = "org.apache.hadoop.hbase.client.Result";

}  // namespace rowmill::formats
