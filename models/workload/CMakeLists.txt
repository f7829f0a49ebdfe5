find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

lightcone_library(workload
  SOURCES buckets.cpp compute_model.cpp exchanges.cpp framework.cpp job.cpp kernels.cpp measured_step.cpp memory_model.cpp
          node_choice.cpp pipeline_schedule.cpp rank_grid.cpp stage_plan.cpp traced_step.cpp training_spec.cpp
          training_step.cpp transformer.cpp
          import/chakra_file.cpp import/chakra_join.cpp import/chakra_order.cpp import/hugging_face.cpp
          import/job_files.cpp import/simai_file.cpp import/simai_step.cpp
  PUBLIC collectives
  PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(workload SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
