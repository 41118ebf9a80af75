# find_package(rowmill) gives the target rowmill::sdk and the function rowmill_add_plugin, which need no other
# package. It gives rowmill::client too if that library's own are installed; COMPONENTS client insists on it.

include("${CMAKE_CURRENT_LIST_DIR}/rowmill-sdk.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/AddPlugin.cmake")
set(rowmill_sdk_FOUND TRUE)

find_package(PkgConfig QUIET)
if(PkgConfig_FOUND)
  pkg_check_modules(libzmq QUIET IMPORTED_TARGET libzmq)
  pkg_check_modules(libxxhash QUIET IMPORTED_TARGET libxxhash)
  pkg_check_modules(liblz4 QUIET IMPORTED_TARGET liblz4)
endif()
find_package(fmt QUIET)
find_package(ZLIB QUIET)
if(libzmq_FOUND AND libxxhash_FOUND AND liblz4_FOUND AND fmt_FOUND AND ZLIB_FOUND)
  find_package(Threads QUIET)
  include("${CMAKE_CURRENT_LIST_DIR}/rowmill-client.cmake")
  set(rowmill_client_FOUND TRUE)
endif()

foreach(rowmill_component IN LISTS rowmill_FIND_COMPONENTS)
  if(rowmill_FIND_REQUIRED_${rowmill_component} AND NOT rowmill_${rowmill_component}_FOUND)
    set(rowmill_FOUND FALSE)
    set(rowmill_NOT_FOUND_MESSAGE "The component ${rowmill_component} is missing. There are sdk and client, \
and client needs pkg-config and the development files of fmt, libzmq, xxHash, LZ4 and zlib.")
  endif()
endforeach()
