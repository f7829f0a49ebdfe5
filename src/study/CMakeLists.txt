lightcone_library(study
  SOURCES design.cpp progress.cpp recording.cpp statistics.cpp study.cpp study_folder.cpp summary.cpp
  PUBLIC campaign results)
target_sources(study PRIVATE baseline.cpp study_spec.cpp unlike_sites.cpp)
target_link_libraries(study PRIVATE nlohmann_json::nlohmann_json)
