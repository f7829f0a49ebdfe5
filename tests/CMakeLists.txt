find_package(GTest REQUIRED CONFIG)
include(GoogleTest)

add_executable(unit_tests
  unit/clos_test.cpp unit/engine_test.cpp unit/inventory_test.cpp unit/max_min_test.cpp unit/numbers_test.cpp
  unit/pipeline_test.cpp unit/plain_graph.cpp unit/progressive_filling.cpp unit/reliability_test.cpp
  unit/ring_test.cpp unit/routes_test.cpp unit/settings_test.cpp unit/shapes.cpp unit/step_estimate_test.cpp
  unit/support.cpp unit/table_test.cpp unit/traffic_test.cpp unit/training_test.cpp unit/trial.cpp
  unit/kernels_test.cpp unit/model_size_test.cpp unit/stragglers_test.cpp)
target_sources(unit_tests PRIVATE unit/flow_model_test.cpp unit/time_bins_test.cpp)
target_sources(unit_tests PRIVATE unit/collectives_test.cpp unit/mesh_test.cpp)
target_sources(unit_tests PRIVATE unit/packets_test.cpp)
target_include_directories(unit_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
# The tests take longer to compile than to run.
target_compile_options(unit_tests PRIVATE -O1)
target_link_libraries(unit_tests PRIVATE phold study fmt::fmt GTest::gmock_main)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)

add_subdirectory(benchmarks)

# fuzz/run.sh builds the fuzzer by itself, with Clang. This is for the linters.
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL fuzz/targets.cpp)
target_include_directories(fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fuzz_targets PRIVATE calibration workload)
