lightcone_library(collectives SOURCES communicator.cpp lone_collective.cpp ring.cpp PUBLIC network)
