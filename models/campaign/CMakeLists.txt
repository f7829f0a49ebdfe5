lightcone_library(campaign
  SOURCES anchored_step.cpp campaign.cpp campaign_spec.cpp cluster_state.cpp exact_step.cpp job_control.cpp ledger.cpp replica.cpp
          case_book.cpp checkpoint_policy.cpp checkpoint_store.cpp hazards.cpp life_book.cpp recovery_policy.cpp roster.cpp stop_rate.cpp sync_rounds.cpp
          work_log.cpp worker.cpp estimate/crowded_cells.cpp estimate/link_index.cpp estimate/link_replay.cpp estimate/overlap.cpp estimate/pace.cpp
          estimate/cast.cpp estimate/rehearsal.cpp estimate/step_estimate.cpp estimate/step_graph.cpp estimate/step_times.cpp
  PUBLIC reliability scale_across workload)
