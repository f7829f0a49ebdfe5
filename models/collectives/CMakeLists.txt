lightcone_library(collectives SOURCES lone_collective.cpp ring.cpp PUBLIC network)
