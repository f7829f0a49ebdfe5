lightcone_library(engine SOURCES partition.cpp team.cpp world.cpp PRIVATE Boost::mpi MPI::MPI_CXX OpenMP::OpenMP_CXX)
