lightcone_library(engine
  SOURCES crews.cpp partition.cpp stop_signal.cpp team.cpp world.cpp
  PRIVATE Boost::mpi MPI::MPI_CXX OpenMP::OpenMP_CXX)
