# A project of its own, for Clang. The parsers are compiled again with the sanitizers, and the rest of what they call
# comes from the libraries of the usual build.
cmake_minimum_required(VERSION 3.22)
project(lightcone_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(root ${CMAKE_CURRENT_SOURCE_DIR}/../..)
find_package(fmt REQUIRED)

file(GLOB parsers CONFIGURE_DEPENDS ${root}/models/*/import/*.cpp)
list(APPEND parsers ${root}/build/models/workload/generated/chakra_records.pb.cc)
list(FILTER parsers EXCLUDE REGEX "/(chassis|fabric_file|job_files|profile_files)\\.cpp$")
foreach(name IN ITEMS dates host_list numerals table table_cells text units)
  list(APPEND parsers ${root}/src/core/scenario/${name}.cpp)
endforeach()
list(APPEND parsers ${root}/src/core/engine/host_memory.cpp)

add_executable(fuzzer targets.cpp ${parsers} ${root}/models/calibration/nccl_log.cpp
  ${root}/models/calibration/nccl_json.cpp ${root}/models/reliability/incident_log.cpp
  ${root}/models/reliability/node_events.cpp)
target_include_directories(fuzzer PRIVATE ${root}/include ${root}/models ${root}/src/core
  ${root}/build/models/workload/generated ${root}/build/models/fabric ${root}/build/models/collectives)
target_compile_definitions(fuzzer PRIVATE _GLIBCXX_ASSERTIONS)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(fuzzer PRIVATE -O1 -gline-tables-only ${sanitizers})
target_link_options(fuzzer PRIVATE ${sanitizers})

foreach(folder IN ITEMS models/workload models/collectives models/fabric src/core/scenario)
  cmake_path(GET folder FILENAME name)
  target_link_libraries(fuzzer PRIVATE ${root}/build/${folder}/liblightcone_${name}.a)
endforeach()
find_package(tomlplusplus REQUIRED)
find_package(Protobuf REQUIRED)
find_package(yaml-cpp REQUIRED)
target_link_libraries(fuzzer PRIVATE fmt::fmt protobuf::libprotobuf-lite tomlplusplus::tomlplusplus ${YAML_CPP_LIBRARIES})
