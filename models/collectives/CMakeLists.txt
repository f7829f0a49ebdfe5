lightcone_library(collectives
  SOURCES communicator.cpp cost.cpp group_shape.cpp lone_collective.cpp wiring.cpp
          algorithms/direct.cpp algorithms/halving_doubling.cpp algorithms/hierarchical.cpp algorithms/in_network.cpp
          algorithms/parameter_server.cpp algorithms/pat.cpp algorithms/ring.cpp algorithms/tree.cpp
  PUBLIC network)
