lightcone_library(study
  SOURCES design.cpp progress.cpp recording.cpp statistics.cpp study.cpp study_folder.cpp summary.cpp
  PUBLIC campaign results)
target_sources(study PRIVATE study_spec.cpp)
