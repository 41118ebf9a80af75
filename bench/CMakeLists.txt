rowmill_sources(sources store)
add_executable(store-bench store/main.cpp ${sources})
target_link_libraries(store-bench PRIVATE rowmill_client)

# What ./dev bench runs.
add_custom_target(benchmarks)
add_dependencies(benchmarks product store-bench)
