add_executable(lightcone arguments.cpp check.cpp collective.cpp fabric.cpp main.cpp output.cpp phold.cpp run.cpp step.cpp
  step_answer.cpp traffic.cpp)
target_sources(lightcone PRIVATE fabric_json.cpp fabric_text.cpp site_choice.cpp sync.cpp)
target_sources(lightcone PRIVATE merge.cpp replay.cpp summary_json.cpp summary_text.cpp)
target_sources(lightcone PRIVATE calibrate.cpp calibration.cpp)
set_target_properties(lightcone PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(lightcone PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(lightcone PRIVATE LIGHTCONE_VERSION="${PROJECT_VERSION}")
target_link_libraries(lightcone PRIVATE calibration phold study Boost::headers CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
