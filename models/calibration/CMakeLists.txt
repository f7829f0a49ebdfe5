lightcone_library(calibration
  SOURCES failure_fit.cpp least_squares.cpp nccl_log.cpp network_fit.cpp survival.cpp
  PUBLIC collectives reliability)
