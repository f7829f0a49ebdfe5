file(GLOB catalogue_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/inputs/catalogue/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${catalogue_files})
foreach(file IN LISTS catalogue_files)
  cmake_path(GET file STEM section)
  file(READ ${file} text)
  string(APPEND catalogue_entries "{\"${section}\", R\"toml(${text})toml\"},\n")
endforeach()
configure_file(catalogue.cpp.in catalogue.cpp @ONLY)

lightcone_library(scenario
  SOURCES change.cpp csv_records.cpp dates.cpp document.cpp number_ranges.cpp numerals.cpp scenario.cpp settings.cpp
          spelling.cpp table.cpp table_cells.cpp text.cpp text_file.cpp units.cpp
          ${CMAKE_CURRENT_BINARY_DIR}/catalogue.cpp
  PRIVATE nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
