# Puts lightcone-report beside lightcone. It runs the package in this folder, or once installed, its own copy of that.

set(LIGHTCONE_PYTHON "" CACHE FILEPATH "Python that runs lightcone-report; searched for while empty")

if(NOT LIGHTCONE_PYTHON)
  # The python3 on the PATH may not see the system's packages. sys.executable sees through a version manager's shim,
  # whose choice depends on the working folder.
  foreach(candidate python3 /usr/bin/python3)
    execute_process(
      COMMAND ${candidate} -c [[
import sys, h5netcdf, h5py, jinja2, matplotlib, pandas, scipy, xarray
if sys.version_info < (3, 11): import tomli
assert sys.version_info >= (3, 10) and matplotlib.__version_info__ >= (3, 6)
print(sys.executable)]]
      RESULT_VARIABLE status OUTPUT_VARIABLE python OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    if(status EQUAL 0)
      set_property(CACHE LIGHTCONE_PYTHON PROPERTY VALUE "${python}")
      break()
    endif()
  endforeach()
endif()

if(NOT LIGHTCONE_PYTHON)
  message(WARNING "lightcone-report is left out: it needs Python 3.10+ with h5netcdf, h5py, jinja2, matplotlib 3.6+, "
                  "pandas, scipy, xarray and, before 3.11, tomli. Install them and run cmake again, or set "
                  "LIGHTCONE_PYTHON.")
  return()
endif()

# The package's folder is absolute, or relative to the script's.
function(write_launcher file package_folder)
  # These go between the shell's single quotes.
  string(REPLACE "'" "'\\''" quoted_python "${LIGHTCONE_PYTHON}")
  string(REPLACE "'" "'\\''" quoted_folder "${package_folder}")
  configure_file(lightcone-report.in "${file}" @ONLY
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
endfunction()

write_launcher("${CMAKE_BINARY_DIR}/lightcone-report" "${CMAKE_CURRENT_SOURCE_DIR}")

file(RELATIVE_PATH installed ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/lightcone/postprocess)
write_launcher("${CMAKE_CURRENT_BINARY_DIR}/lightcone-report" "${installed}")
install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/lightcone-report TYPE BIN)
install(DIRECTORY lightcone DESTINATION ${CMAKE_INSTALL_DATADIR}/lightcone/postprocess PATTERN __pycache__ EXCLUDE)
install(FILES pyproject.toml DESTINATION ${CMAKE_INSTALL_DATADIR}/lightcone/postprocess)
