lightcone_library(scale_across
  SOURCES gateways.cpp least_rate.cpp long_haul_bill.cpp long_haul_flows.cpp outages.cpp quality.cpp route_graph.cpp
          scale_across.cpp sync_algorithm.cpp sync_method.cpp sync_plan.cpp
  PUBLIC reliability workload)
