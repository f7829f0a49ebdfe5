# Only `--target benchmarks` builds these. Two need a library that nothing else does, and are left out without it.
add_custom_target(benchmarks DEPENDS lightcone)

function(benchmark_program name)
  add_executable(${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(${name} PRIVATE ${ARGN})
  add_dependencies(benchmarks ${name})
endfunction()

benchmark_program(audits study fmt::fmt)
benchmark_program(bare_phold)
benchmark_program(flow_paths study fmt::fmt)
benchmark_program(projection study fmt::fmt)
benchmark_program(replicas study fmt::fmt)

find_package(benchmark QUIET CONFIG)
if(benchmark_FOUND)
  benchmark_program(micro_benchmarks study benchmark::benchmark_main)
endif()

find_library(SIMGRID_LIBRARY simgrid)
find_path(SIMGRID_INCLUDE_DIR simgrid/s4u.hpp)
if(SIMGRID_LIBRARY AND SIMGRID_INCLUDE_DIR)
  benchmark_program(simgrid_peer ${SIMGRID_LIBRARY})
  target_include_directories(simgrid_peer SYSTEM PRIVATE ${SIMGRID_INCLUDE_DIR})
endif()
