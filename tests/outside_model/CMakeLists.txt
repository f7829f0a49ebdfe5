cmake_minimum_required(VERSION 3.22)
project(gossip LANGUAGES CXX)

find_package(lightcone 1.0 REQUIRED)
add_executable(gossip gossip.cpp)
target_link_libraries(gossip PRIVATE lightcone::lightcone)
