cmake_minimum_required(VERSION 3.22)
project(lightcone VERSION 1.0.0 LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Fused multiply-add would make results depend on the processor.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off)

include(GNUInstallDirs)
# Libraries from a module or an environment are found after the installation too.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Boost 1.74 REQUIRED COMPONENTS mpi CONFIG)
find_package(HDF5 REQUIRED COMPONENTS C HL)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)

# One library a folder. Its headers are included as "folder/file.hpp". Only libraries under src/ can see src/, so a
# model reaches MPI, OpenMP and TOML through include/lightcone alone.
function(lightcone_library name)
  cmake_parse_arguments(PARSE_ARGV 1 library "" "" "SOURCES;PUBLIC;PRIVATE")
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH parent)
  add_library(${name} STATIC ${library_SOURCES})
  set_target_properties(${name} PROPERTIES OUTPUT_NAME lightcone_${name})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE ${parent})
  if(parent STREQUAL "${PROJECT_SOURCE_DIR}/models")
    target_include_directories(${name} INTERFACE ${parent})
  endif()
  target_link_libraries(${name} PUBLIC ${library_PUBLIC} PRIVATE ${library_PRIVATE} Boost::headers fmt::fmt)
endfunction()

# Writes "registered/LIST.hpp", whose array LIST points to the constant NAME_SUFFIX for each further argument NAME.
# The sources in the library's folder define those constants.
function(lightcone_register library folder type list suffix)
  list(TRANSFORM ARGN APPEND _${suffix} OUTPUT_VARIABLE constants)
  list(JOIN constants ", " names)
  list(JOIN constants ", &" addresses)
  file(CONFIGURE OUTPUT registered/${list}.hpp CONTENT [[
#pragma once
#include <array>
namespace lightcone {
extern const @type@ @names@;
inline constexpr std::array @list@{&@addresses@};
}
]] @ONLY)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  target_sources(${library} PRIVATE ${sources})
  target_include_directories(${library} PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

add_subdirectory(src/engine)
add_subdirectory(src/scenario)
add_subdirectory(models/phold)
add_subdirectory(models/fabric)
add_subdirectory(models/network)
add_subdirectory(models/packets)
add_subdirectory(models/collectives)
add_subdirectory(models/workload)
add_subdirectory(models/explanation)
add_subdirectory(models/reliability)
add_subdirectory(models/scale_across)
add_subdirectory(models/campaign)
add_subdirectory(models/calibration)
add_subdirectory(src/results)
add_subdirectory(src/study)
add_subdirectory(src/cli)
add_subdirectory(postprocess)
add_subdirectory(src/package)

# A batch job that is told only the build folder finds what the job scripts share through this link.
if(NOT EXISTS ${CMAKE_BINARY_DIR}/jobscripts)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/jobscripts ${CMAKE_BINARY_DIR}/jobscripts SYMBOLIC)
endif()

option(BUILD_TESTING "Build the tests" ON)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
