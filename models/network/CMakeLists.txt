lightcone_library(network
  SOURCES actor_runner.cpp channel_owner.cpp deadlock.cpp diagnosis.cpp epoch.cpp flow_model.cpp layout.cpp
          link_meter.cpp link_pools.cpp link_sharing.cpp load.cpp max_min.cpp mesh_load.cpp program.cpp stragglers.cpp
          time_bins.cpp traffic.cpp
  PUBLIC engine fabric)
