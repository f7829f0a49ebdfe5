#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "explanation/step_report.hpp"
#include "explanation/traced_gpus.hpp"

namespace lightcone {

/// A stretch of the user's time.
struct Slice {
  std::string name;
  std::string_view category;  // the account's name
  Seconds start;
  Seconds end;
  std::optional<std::uint32_t> micro_batch;
};

/// Its slices are in order, and do not overlap.
struct Track {
  std::string name;
  std::vector<Slice> slices;
};

struct GpuTimeline {
  GpuId gpu;
  std::string name;
  std::vector<Track> tracks;  // compute and waits, and then communication
};

/// What happened when.
struct StepHistory {
  std::vector<GpuTimeline> timelines;
  std::vector<std::vector<double>> link_series;  // of the report's busiest links, in its bins
};

/// Runs the step again, now that it is known which links to watch. Collective.
StepHistory replay(const StepTrial& trial, const StepReport& report, const std::vector<TracedGpu>& gpus);

}  // namespace lightcone
