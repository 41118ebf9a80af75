# Other suites' helpers, which are linted there.
add_library(fuzz_helpers OBJECT ../storage/fake_environment.cpp ../storage_read/tables.cpp)
target_link_libraries(fuzz_helpers PUBLIC rowmill_storage)
set_target_properties(fuzz_helpers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

rowmill_library(fuzz_targets targets fuzz_helpers format_host format_writers rowmill_wire)
rowmill_test(fuzz_test . fuzz_targets)

# Every build compiles libFuzzer's entry points; only the fuzz preset can link them.
add_library(fuzzer_main OBJECT main.cpp)
target_link_libraries(fuzzer_main PUBLIC fuzz_targets)
if(ROWMILL_SANITIZERS MATCHES fuzzer)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzzer_main -fsanitize=fuzzer)
endif()
