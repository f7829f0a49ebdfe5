#pragma once

#include "explanation/timeline.hpp"
#include "results/results_file.hpp"

/// The files of one step, which docs/step-output.md describes. Each appears only when whole.
namespace lightcone {

struct StepHeader {
  std::string name;
  std::string scenario;  // resolved
  Provenance provenance;
};

void write_step(const std::filesystem::path& path, const StepHeader& header, const StepReport& report,
                const StepHistory& history);

/// As Chrome's trace events.
void write_timeline(const std::filesystem::path& path, const std::vector<GpuTimeline>& timelines);

}  // namespace lightcone
