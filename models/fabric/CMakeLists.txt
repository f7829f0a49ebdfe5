find_package(yaml-cpp REQUIRED)
# Version 0.7 has no namespace for its target, but all versions name it in this variable.
lightcone_library(fabric PUBLIC scenario PRIVATE engine ${YAML_CPP_LIBRARIES})

lightcone_register(fabric TopologyKind topology_kinds kind
  fat_tree rail_optimized rail_only dragonfly_plus torus file)
