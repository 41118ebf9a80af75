#include "plugins/gateways/thrift/refusal.hpp"

namespace rowmill::thrift {
namespace {

struct Likeness {
  ErrorCode code;
  std::string_view phrase;
  std::string_view java_class;
};

constexpr Likeness likenesses[] = {
    {ErrorCode::not_found, "no table '", "TableNotFoundException"},
    {ErrorCode::not_found, "no family '", "regionserver.NoSuchColumnFamilyException"},
    {ErrorCode::not_found, "no namespace '", "NamespaceNotFoundException"},
    {ErrorCode::conflict, "' is disabled", "TableNotEnabledException"},
    {ErrorCode::conflict, "' is enabled", "TableNotDisabledException"},
    {ErrorCode::conflict, "' already exists", "TableExistsException"},
    {ErrorCode::conflict, "there is a namespace '", "NamespaceExistException"},
};

}  // namespace

Refusal Refusal::from(const std::exception& cause) {
  if (const auto* refusal = dynamic_cast<const Refusal*>(&cause)) return *refusal;
  Error error = Error::from(cause);
  for (const auto& [code, phrase, java_class] : likenesses) {
    if (error.code() != code || std::string_view(error.what()).find(phrase) == std::string_view::npos)
      continue;
    error = error.within(std::string("org.apache.hadoop.hbase.").append(java_class));
    break;
  }
  return {Thrown::failure, error.what(), error.code()};
}

void Refusal::write(Protocol* out) const {
  StructWriter fields(*out);
  fields.field(1, std::string(what()));
  if (thrown_ == Thrown::failure) fields.field(2, code() == ErrorCode::unavailable);
  fields.end();
}

void refuse_feature(std::string_view feature) {
  throw Error(ErrorCode::invalid, std::string("rowmill does not support ").append(feature));
}

}  // namespace rowmill::thrift
