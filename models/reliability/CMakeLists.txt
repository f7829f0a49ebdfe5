lightcone_library(reliability
  SOURCES cause.cpp climate.cpp failure_clocks.cpp fault_trace.cpp incident_log.cpp life_law.cpp outlook.cpp
          repair_shop.cpp spares.cpp time_law.cpp unfit_nodes.cpp
  PUBLIC fabric
  PRIVATE nlohmann_json::nlohmann_json)
