// Files in pieces. A piece holds a part of a large file or many small ones.
#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <span>
#include <vector>

#include "kernel/wire/file_messages.hpp"

namespace rowmill::wire {

inline constexpr size_t pieces_in_flight = 8;

using Parts = std::vector<FilePart>;
using PathOfFile = std::function<std::filesystem::path(uint32_t file)>;

// The whole of the files that are `wanted`.
std::vector<Parts> cut_into_pieces(const FileList& list, const std::function<bool(uint32_t)>& wanted);

// Throws `invalid` unless they are parts of the listed files, and fit in a piece.
size_t size_of_piece(const FileList& list, const Parts& parts);

// With no codec if that one does not help.
Piece compress(std::string bytes, Codec codec);

// Throws `conflict` if a file has become shorter than the list says.
Piece read_piece(const FileList& list, const Parts& parts, Codec codec, const PathOfFile& path_of);
// Makes the files that are missing.
void write_piece(const FileList& list, const Parts& parts, const Piece& piece, const PathOfFile& path_of);

// Gives each piece to `take`, with several on their way. `ask` returns a function that waits for its piece.
template <class Ask, class Take>
void fetch_pieces(std::span<const Parts> pieces, const Ask& ask, const Take& take) {
  std::deque<std::invoke_result_t<Ask, const Parts&>> coming;
  size_t asked = 0;
  for (const Parts& parts : pieces) {
    while (asked < pieces.size() && coming.size() < pieces_in_flight) coming.push_back(ask(pieces[asked++]));
    take(parts, coming.front()());
    coming.pop_front();
  }
}

}  // namespace rowmill::wire
