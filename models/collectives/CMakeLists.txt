lightcone_library(collectives
  SOURCES algorithms.cpp communicator.cpp cost.cpp group_shape.cpp lone_collective.cpp wiring.cpp
  PUBLIC network)

# Where costs are about equal, `auto` takes the earlier.
lightcone_register(collectives algorithms Method methods method
  ring tree nvls_tree in_network pat hierarchical halving_doubling direct parameter_server)
