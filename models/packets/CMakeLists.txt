lightcone_library(packets
  SOURCES buffers.cpp cast.cpp conductor.cpp connections.cpp efficiency_fit.cpp network_model.cpp nics.cpp
          packet_model.cpp packet_spec.cpp pause_cycle.cpp port_map.cpp ports.cpp recorder.cpp scale_up_ports.cpp
          work_estimate.cpp
  PUBLIC network)
