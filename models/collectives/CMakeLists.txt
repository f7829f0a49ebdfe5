lightcone_library(collectives SOURCES ring.cpp PUBLIC network)
