#pragma once

#include "collectives/operation.hpp"
#include "lightcone/text.hpp"
#include "lightcone/units.hpp"

namespace lightcone {

/// One table of nccl-tests' output.
struct NcclRun {
  struct Row {
    Bytes size;
    Seconds time;  // out of place
    double algbw;  // GB/s, as printed
    double busbw;

    /// Older versions print busbw in both columns for all-gather and reduce-scatter.
    bool may_lack_algbw() const { return algbw == busbw; }
  };

  std::string file;
  std::uint32_t line;                    // of its header
  std::optional<Collective> collective;  // older versions state none of these three
  std::optional<std::uint32_t> gpus;
  std::optional<std::uint32_t> gpus_per_node;
  std::vector<Row> rows;
  bool lacks_its_end = false;  // the log has the test's first line, and not its last
};

std::vector<NcclRun> read_nccl_log(const Source& source);

/// The one that a name such as all_reduce_perf or 2n-allreduce.log holds.
std::optional<Collective> collective_named_in(std::string_view name);

}  // namespace lightcone
