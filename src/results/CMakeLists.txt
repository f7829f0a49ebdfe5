lightcone_library(results SOURCES atomic_file.cpp hdf5.cpp results_reader.cpp results_writer.cpp PRIVATE HDF5::HDF5)
target_link_libraries(results PRIVATE ${HDF5_HL_LIBRARIES})
