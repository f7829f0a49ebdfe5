lightcone_library(reliability SOURCES cause.cpp failure_clocks.cpp outlook.cpp repair_time.cpp spares.cpp unfit_nodes.cpp PUBLIC fabric)
