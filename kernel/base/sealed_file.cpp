#include "kernel/base/sealed_file.hpp"

#include <fmt/format.h>

#include <rowmill/bytes.hpp>
#include <rowmill/error.hpp>

#include "kernel/base/checksum.hpp"

namespace rowmill {

std::string FileSignature::bytes() const { return std::string(magic).append(bytes_of(version)); }

uint32_t FileSignature::check(std::string_view file) const {
  if (file.size() < size || !file.starts_with(magic)) {
    throw Error(ErrorCode::damaged, fmt::format("damaged: it does not start with {}", magic));
  }
  const auto found = load<uint32_t>(file.data() + magic.size());
  if (found == 0 || found > version) {
    throw Error(
        ErrorCode::damaged,
        fmt::format("it has format version {} and this release reads up to {}; it is damaged, or needs a "
                    "newer rowmill",
                    found, version));
  }
  return found;
}

void write_sealed_file(Environment& environment, const std::filesystem::path& path, FileSignature signature,
                       std::string_view content) {
  std::string whole = signature.bytes().append(content);
  whole.append(bytes_of(checksum(whole)));
  const std::filesystem::path draft = path.string() + ".new";
  const auto file = environment.create(draft);
  file->append(whole);
  file->sync();
  environment.rename(draft, path);
  environment.sync_folder(path.parent_path());
}

SharedBytes read_sealed_file(Environment& environment, const std::filesystem::path& path,
                             FileSignature signature) {
  SharedBytes file = environment.map(path);
  with_context(path.string(), [&] {
    signature.check(file.bytes);
    const std::string_view sealed = file.bytes.substr(0, file.bytes.size() - sizeof(uint64_t));
    if (sealed.size() < FileSignature::size ||
        checksum(sealed) != load<uint64_t>(sealed.data() + sealed.size())) {
      throw Error(ErrorCode::damaged, "damaged: its checksum does not match");
    }
    file.bytes = sealed.substr(FileSignature::size);
  });
  return file;
}

}  // namespace rowmill
