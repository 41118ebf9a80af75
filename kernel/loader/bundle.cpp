#include "kernel/loader/bundle.hpp"

#include "kernel/base/pack.hpp"

namespace rowmill::loader {
namespace {

// Its last byte is the format's version.
constexpr std::string_view magic = "rowmlib1";
constexpr size_t end_size = sizeof(uint64_t) + magic.size();

}  // namespace

std::string bundle_trailer(const std::vector<BundlePart>& parts) {
  if (parts.size() < 2) return {};
  Buffer trailer = to_packed(parts);
  trailer.append_value(uint64_t{trailer.size()});
  trailer.append(magic);
  return std::string(trailer.view());
}

std::vector<BundlePart> read_bundle_parts(const LibraryFile& file) {
  const std::string end = file.read(file.size() - end_size, end_size);
  if (!end.ends_with(magic)) return {{"", file.size()}};
  return with_context("its list of libraries is damaged", [&] {
    const auto size = load<uint64_t>(end.data());
    auto parts = from_packed<std::vector<BundlePart>>(file.read(file.size() - end_size - size, size));
    if (parts.empty()) throw Error(ErrorCode::invalid, "it is empty");
    return parts;
  });
}

}  // namespace rowmill::loader
