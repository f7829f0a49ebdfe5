lightcone_library(scale_across SOURCES long_haul.cpp PUBLIC fabric)
