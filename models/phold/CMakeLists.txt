lightcone_library(phold SOURCES phold.cpp PUBLIC engine)
