# Every library comes from the system; packages.txt names Debian's packages.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Boost 1.74 REQUIRED COMPONENTS filesystem)
find_package(absl REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(ZLIB REQUIRED)
find_package(BZip2 REQUIRED)

foreach(library libzmq re2 libxxhash liblz4 libzstd snappy libhwy libhwy-contrib)
  pkg_check_modules(${library} REQUIRED IMPORTED_TARGET ${library})
endforeach()

find_library(CAF_CORE_LIBRARY caf_core REQUIRED)
# libcurl is not linked: a cluster loads it.
foreach(header caf/actor.hpp zmq.hpp msgpack.hpp CLI/CLI.hpp curl/curl.h)
  string(MAKE_C_IDENTIFIER "ROWMILL_HEADER_${header}" variable)
  find_path(${variable} ${header} REQUIRED)
endforeach()
