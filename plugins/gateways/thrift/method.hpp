#pragma once

#include <functional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "plugins/gateways/thrift/codec.hpp"

namespace rowmill::thrift {

class Session;

// One request, and its reply.
class Exchange {
 public:
  virtual ~Exchange() = default;

  // Hands each field's number and type to `read`, which returns false to have it skipped.
  virtual void read_arguments(const std::function<bool(Protocol&, int16_t, WireType)>& read) = 0;
  virtual Session& session() = 0;
  // Sends the result that `write` adds, if any, as field 0.
  virtual void reply(const std::function<void(StructWriter&)>& write) = 0;
};

// An argument that a call of Thrift 2 has, and Thrift 1's call of that name has not.
struct Telltale {
  int16_t number = 0;  // 0: nothing tells them apart
  WireType type = WireType::T_STRUCT;
};

// A call that is served. Its handler takes the session, and then the arguments that the IDL numbers 1, 2 and
// so on. One that is not sent is empty or 0.
struct Method {
  template <class Handler>
  Method(std::string_view its_name, Handler handler, Telltale its_telltale = {})
      : name(its_name), telltale(its_telltale), serve(serve_with(+handler)) {}

  std::string_view name;
  Telltale telltale;
  std::function<void(Exchange&)> serve;

 private:
  template <class Result, class... Arguments>
  static std::function<void(Exchange&)> serve_with(Result (*handler)(Session&, Arguments...)) {
    return [handler](Exchange& exchange) {
      std::tuple<std::decay_t<Arguments>...> arguments;
      exchange.read_arguments([&](Protocol& in, int16_t number, WireType type) {
        return std::apply([&](auto&... each) { return (read_if(--number == 0, in, type, each) || ...); },
                          arguments);
      });
      const auto call = [&](auto&... each) { return handler(exchange.session(), std::move(each)...); };
      if constexpr (std::is_void_v<Result>) {
        std::apply(call, arguments);
        exchange.reply([](StructWriter& /*none*/) {});
      } else {
        const Result result = std::apply(call, arguments);
        exchange.reply([&](StructWriter& reply) { reply.field(0, result); });
      }
    };
  }

  template <class T>
  static bool read_if(bool is_its_turn, Protocol& in, WireType type, T& argument) {
    if (!is_its_turn) return false;
    expect_type(type, Codec<T>::type);
    Codec<T>::read(in, argument);
    return true;
  }
};

std::vector<Method> thrift1_methods();
std::vector<Method> thrift2_row_methods();
std::vector<Method> thrift2_admin_methods();

}  // namespace rowmill::thrift
