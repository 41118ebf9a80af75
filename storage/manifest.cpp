#include "storage/manifest.hpp"

#include "kernel/base/pack.hpp"

namespace rowmill::storage {
namespace {

constexpr FileSignature manifest_signature{"RWML-MAN", 1};

}  // namespace

Manifest read_manifest(Environment& environment, const std::filesystem::path& path) {
  const SharedBytes content = read_sealed_file(environment, path, manifest_signature);
  return with_context(path.string(), [&] { return from_packed<Manifest>(content.bytes); });
}

void write_manifest(Environment& environment, const std::filesystem::path& path, const Manifest& manifest) {
  write_sealed_file(environment, path, manifest_signature, to_packed(manifest).view());
}

}  // namespace rowmill::storage
