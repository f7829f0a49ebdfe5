lightcone_library(fabric
  SOURCES clos_inventory.cpp clos_routes.cpp clos_shape.cpp cluster.cpp fabric.cpp fabric_spec.cpp health.cpp
          medium.cpp part.cpp part_name.cpp router.cpp scripted_fault.cpp transport.cpp
  PUBLIC scenario)
