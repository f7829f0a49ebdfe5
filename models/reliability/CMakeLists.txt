lightcone_library(reliability SOURCES cause.cpp failure_clocks.cpp repair_time.cpp spares.cpp PUBLIC fabric)
