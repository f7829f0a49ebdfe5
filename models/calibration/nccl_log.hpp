#pragma once

#include <map>

#include "collectives/operation.hpp"
#include "lightcone/text.hpp"
#include "lightcone/units.hpp"

namespace lightcone {

/// One table of nccl-tests' output.
struct NcclRun {
  struct Row {
    Bytes size;
    Seconds time;  // the out-of-place time
    double algbw;  // in GB/s, as printed
    double busbw;

    /// Older versions print busbw in both columns for all-gather and reduce-scatter.
    bool may_lack_algbw() const { return algbw == busbw; }
    /// Returns true if the printed algbw is size over time, as far as the rounding of a log allows.
    bool is_consistent() const;
  };

  /// Sets the collective from the name of a test's program, or `left_out` if it ran something else.
  void name_test(std::string_view program);
  /// Sets the numbers of GPUs from the host of each rank. Refuses a list with a gap, or with unlike hosts.
  void count_ranks(const std::map<std::uint64_t, std::string>& hosts);

  std::string file;
  std::uint32_t line;  // the line of the table's header
  /// Older versions of nccl-tests state neither the collective nor the numbers of GPUs.
  std::optional<Collective> collective;
  std::optional<std::uint32_t> gpus;
  std::optional<std::uint32_t> gpus_per_node;
  std::vector<Row> rows;
  /// This is set if the log has the test's first line but not its last.
  bool lacks_its_end = false;
  /// This is the name of a test that is not built, such as sendrecv_perf. Such a run has no rows.
  std::string left_out;
  /// This is the value of NCCL_ALGO in lower case, if the log shows one.
  std::string forced_algorithm;
};

/// Returns true if a file has a table of nccl-tests, or is the JSON that its option -J writes.
bool is_nccl_log(const Source& source);

/// Reads every table of a log of nccl-tests, or its JSON. Refuses a log that is damaged or has no table.
std::vector<NcclRun> read_nccl_log(const Source& source);
NcclRun read_nccl_json(const Source& source);

/// Returns the collective that is named within a text such as all_reduce_perf or 2n-allreduce.log.
std::optional<Collective> collective_named_in(std::string_view name);

}  // namespace lightcone
