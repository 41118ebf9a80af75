// The header of a SequenceFile, and that of an RCFile, which is the same or a shorter form of it.
#pragma once

#include <rowmill/format.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "plugins/formats/bytes/source.hpp"

namespace rowmill::formats {

inline constexpr size_t sync_bytes = 16;
// In place of a record's length: the file's sync mark follows.
inline constexpr uint32_t sync_escape = UINT32_MAX;

struct HadoopHeader {
  enum class Kind { sequence_file, rcfile };

  // Throws unless the file is of that kind.
  HadoopHeader(const File& file, Kind expected);

  std::string key_class;
  std::string value_class;
  std::optional<Codec> codec;
  bool has_blocks = false;  // many records are compressed together
  std::map<std::string, std::string> metadata;
  std::string sync;
  uint64_t size = 0;
};

// Notes the options that are only for text. `format` is such as "an RCFile".
void note_text_options(const InputFile& input, std::string_view format, const Summary& summary);

}  // namespace rowmill::formats
