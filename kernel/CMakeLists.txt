# The header-only part of base, which plugins compile too.
add_library(rowmill_abi INTERFACE)
target_include_directories(rowmill_abi INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/base>)
target_compile_features(rowmill_abi INTERFACE cxx_std_20)
install(DIRECTORY base/rowmill DESTINATION include)

rowmill_library(rowmill_base base rowmill_abi fmt::fmt PkgConfig::libxxhash Threads::Threads)
set_property(SOURCE base/installation.cpp PROPERTY COMPILE_DEFINITIONS
  ROWMILL_VERSION="${PROJECT_VERSION}"
  ROWMILL_PROGRAM_DIR="${ROWMILL_PROGRAM_DIR}"
  ROWMILL_PLUGIN_DIR="${ROWMILL_PLUGIN_DIR}"
  ROWMILL_TEMPLATE_DIR="${ROWMILL_TEMPLATE_DIR}")

rowmill_library(rowmill_wire wire rowmill_base PkgConfig::libzmq PkgConfig::liblz4 ZLIB::ZLIB)
rowmill_library(rowmill_loader loader rowmill_base Boost::filesystem ${CMAKE_DL_LIBS})
rowmill_library(rowmill_coordinator coordinator
  rowmill_base absl::strings nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
rowmill_library(rowmill_config config rowmill_base tomlplusplus::tomlplusplus)
