#pragma once

#include "collectives/operation.hpp"
#include "lightcone/text.hpp"
#include "lightcone/units.hpp"
#include "workload/job_trace.hpp"

namespace lightcone {

/// A SimAI workload, as written: the rows of one pipeline stage.
struct SimaiWorkload {
  enum class Over : std::uint8_t { tensor, expert, data, expert_data };

  /// A compute, and then a collective if it has a size.
  struct Part {
    Seconds time{};
    Collective collective{};
    Over over{};
    Bytes size;

    bool sends_as(const Part& other) const {
      return collective == other.collective && over == other.over && size == other.size;
    }
  };

  struct Row {
    std::string name;
    Part forward;
    Part input_gradient;
    Part weight_gradient;
    Seconds update;

    /// Their times may differ.
    bool is_like(const Row& other) const {
      return name == other.name && forward.sends_as(other.forward) && input_gradient.sends_as(other.input_gradient) &&
             weight_gradient.sends_as(other.weight_gradient);
    }
  };

  std::uint32_t line;  // of its policy
  std::uint32_t tp;
  std::uint32_t ep;
  std::uint32_t pp;
  std::uint32_t chunks;
  std::uint32_t micro_batches;
  std::uint32_t gpus;
  Bytes between_stages;
  std::vector<Row> rows;
};

SimaiWorkload read_simai_workload(const Source& source);

/// The step that such a file describes.
JobTrace read_simai(const Source& source);

}  // namespace lightcone
