lightcone_library(fabric
  SOURCES bill.cpp cabling.cpp cluster.cpp costs.cpp estate.cpp fabric.cpp fabric_spec.cpp health.cpp inventory.cpp
          medium.cpp part.cpp part_name.cpp placement.cpp power_cap.cpp router.cpp scripted_fault.cpp
          topology.cpp transport.cpp
          import/cable_schedule.cpp import/edge_list.cpp import/fabric_file.cpp import/ibnetdiscover.cpp
          import/nic_slots.cpp import/parts_list.cpp import/site_plan.cpp import/slurm_topology.cpp import/survey.cpp
  PUBLIC scenario)

lightcone_register(fabric topologies TopologyKind topology_kinds kind
  fat_tree rail_optimized rail_only dragonfly_plus torus file)
