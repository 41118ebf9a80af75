#include "kernel/wire/frame.hpp"

#include <fmt/format.h>

#include <rowmill/text.hpp>

namespace rowmill::wire {
namespace {

constexpr std::string_view malformed = "malformed message";

}  // namespace

Frame::Frame(SharedBytes bytes)
    : bytes_(std::move(bytes)),
      document_(with_context(malformed, [&] { return PackedDocument(bytes_.bytes); })) {
  const PackedValue root = document_.root();
  const uint64_t version = with_context(malformed, [&] { return root.element(0).unsigned_integer(); });
  if (version != protocol_version) {
    throw Error(ErrorCode::invalid,
                fmt::format("the peer speaks protocol version {} and this program version {}; "
                            "use one release of rowmill for both",
                            version, protocol_version));
  }
  with_context(malformed, [&] {
    id_ = root.element(1).unsigned_integer();
    type_ = root.element(2).bytes();
    root.element(3);
  });
}

PackedValue Frame::body(std::string_view expected_type) const {
  if (type_ != expected_type) throw Error(ErrorCode::invalid, "its type is " + quote(type_));
  return document_.root().element(3);
}

}  // namespace rowmill::wire
