#include "kernel/wire/file_pieces.hpp"

#include <fcntl.h>
#include <lz4.h>
#include <sys/stat.h>
#include <zlib.h>

#include "kernel/base/descriptor.hpp"

namespace rowmill::wire {
namespace {

// So that many small files are read and written by several threads.
constexpr size_t usual_parts = 512;

// NOLINTBEGIN(cppcoreguidelines-pro-type-reinterpret-cast): zlib's bytes are unsigned
// Each returns the size of its result, or 0 if that does not fit.
size_t deflate_into(std::string& target, std::string_view source) {
  uLongf size = target.size();
  const int outcome = ::compress2(reinterpret_cast<Bytef*>(target.data()), &size,
                                  reinterpret_cast<const Bytef*>(source.data()), source.size(), Z_BEST_SPEED);
  return outcome == Z_OK ? size : 0;
}

size_t inflate_into(std::string& target, std::string_view source) {
  uLongf size = target.size();
  const int outcome = ::uncompress(reinterpret_cast<Bytef*>(target.data()), &size,
                                   reinterpret_cast<const Bytef*>(source.data()), source.size());
  return outcome == Z_OK ? size : 0;
}
// NOLINTEND(cppcoreguidelines-pro-type-reinterpret-cast)

size_t lz4_into(decltype(LZ4_compress_default) function, std::string& target, std::string_view source) {
  return static_cast<size_t>(
      std::max(0, function(source.data(), target.data(), static_cast<int>(source.size()),
                           static_cast<int>(target.size()))));
}

// `room` holds the result, unless the piece does.
std::string_view expand(const Piece& piece, size_t size, std::string& room) {
  size_t found = piece.codec == Codec::none ? piece.bytes.size() : SIZE_MAX;
  if (piece.codec != Codec::none) room.resize(size);
  if (piece.codec == Codec::lz4) found = lz4_into(LZ4_decompress_safe, room, piece.bytes);
  if (piece.codec == Codec::zlib) found = inflate_into(room, piece.bytes);
  if (found != size) throw Error(ErrorCode::invalid, "a piece does not hold the bytes of its parts");
  return piece.codec == Codec::none ? piece.bytes : room;
}

}  // namespace

std::vector<Parts> cut_into_pieces(const FileList& list, const std::function<bool(uint32_t)>& wanted) {
  std::vector<Parts> pieces;
  uint64_t room = 0;
  for (uint32_t file = 0; file < list.files.size(); ++file) {
    if (!wanted(file)) continue;
    const uint64_t size = list.files[file].bytes;
    uint64_t offset = 0;
    for (bool is_first = true; std::exchange(is_first, false) || offset < size;) {
      if (room == 0 || pieces.back().size() == usual_parts) {
        pieces.emplace_back();
        room = max_piece_bytes;
      }
      const uint64_t bytes = std::min(room, size - offset);
      pieces.back().push_back({file, offset, bytes});
      offset += bytes;
      room -= bytes;
    }
  }
  return pieces;
}

size_t size_of_piece(const FileList& list, const Parts& parts) {
  size_t size = 0;
  for (const FilePart& part : parts) {
    if (part.file >= list.files.size() || part.bytes > max_piece_bytes - size || part.offset > INT64_MAX / 2)
      throw Error(ErrorCode::invalid, "a piece holds parts of the listed files, and at most 1 MiB");
    size += part.bytes;
  }
  return size;
}

Piece compress(std::string bytes, Codec codec) {
  std::string packed(bytes.size() - bytes.size() / 8, '\0');
  size_t size = 0;
  if (codec == Codec::lz4) size = lz4_into(LZ4_compress_default, packed, bytes);
  if (codec == Codec::zlib) size = deflate_into(packed, bytes);
  if (size == 0) return {Codec::none, std::move(bytes)};
  packed.resize(size);
  return {codec, std::move(packed)};
}

Piece read_piece(const FileList& list, const Parts& parts, Codec codec, const PathOfFile& path_of) {
  std::string bytes(size_of_piece(list, parts), '\0');
  char* next = bytes.data();
  for (const FilePart& part : parts) {
    const ListedFile& listed = list.files[part.file];
    const Descriptor file = Descriptor::open(path_of(part.file), O_RDONLY | O_NONBLOCK);
    const ssize_t count =
        TEMP_FAILURE_RETRY(::pread(file.get(), next, part.bytes, static_cast<off_t>(part.offset)));
    struct stat status{};
    if (count < 0 || ::fstat(file.get(), &status) != 0) throw Error::from_errno("cannot read " + listed.path);
    // A file that grows, as a log does, is read as far as it went when it was listed.
    if (std::cmp_not_equal(count, part.bytes) || std::cmp_less(status.st_size, listed.bytes))
      throw Error(ErrorCode::conflict, listed.path + " has shrunk while it was read");
    next += count;
  }
  return compress(std::move(bytes), codec);
}

void write_piece(const FileList& list, const Parts& parts, const Piece& piece, const PathOfFile& path_of) {
  std::string room;
  std::string_view bytes = expand(piece, size_of_piece(list, parts), room);
  for (const FilePart& part : parts) {
    const ListedFile& listed = list.files[part.file];
    const Descriptor file(::open(path_of(part.file).c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
                                 listed.executable ? S_IRWXU : S_IRUSR | S_IWUSR));
    if (!file) throw Error::from_errno("cannot make a copy of " + listed.path);
    for (uint64_t done = 0; done < part.bytes;) {
      const ssize_t count = TEMP_FAILURE_RETRY(::pwrite(file.get(), bytes.data() + done, part.bytes - done,
                                                        static_cast<off_t>(part.offset + done)));
      if (count < 0) throw Error::from_errno("cannot write a copy of " + listed.path);
      done += static_cast<uint64_t>(count);
    }
    bytes.remove_prefix(part.bytes);
  }
}

}  // namespace rowmill::wire
