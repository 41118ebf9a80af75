#include <iostream>

#include "bench/store/bench.hpp"

int main(int count, char** words) try {
  using namespace rowmill::bench;
  const std::vector<std::string> arguments(words + 1, words + count);
  if (arguments.size() < 5) {
    throw std::invalid_argument(
        "usage: store-bench STORE SIZE SEED SECONDS ycsb|rates|replication|shape NAME|first-get NAME");
  }
  const Options options{arguments[0], std::stoull(arguments[1]), std::stoull(arguments[2]),
                        std::stod(arguments[3])};
  const std::string& benchmark = arguments[4];
  if (benchmark == "ycsb") {
    run_ycsb(options);
  } else if (benchmark == "rates") {
    run_rates(options);
  } else if (benchmark == "replication") {
    run_replication(options);
  } else if (benchmark == "shape") {
    run_shape(arguments.back(), options);
  } else if (benchmark == "first-get") {
    run_first_get(arguments.back(), options);
  } else {
    throw std::invalid_argument("no benchmark is named " + benchmark);
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "store-bench: " << error.what() << '\n';
  return 1;
}
