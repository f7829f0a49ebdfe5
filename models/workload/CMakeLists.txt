lightcone_library(workload
  SOURCES buckets.cpp compute_model.cpp exchanges.cpp framework.cpp job.cpp kernels.cpp measured_step.cpp memory_model.cpp
          node_choice.cpp pipeline_schedule.cpp rank_grid.cpp stage_plan.cpp training_spec.cpp training_step.cpp transformer.cpp
  PUBLIC collectives)
