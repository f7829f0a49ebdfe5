#pragma once

#include "lightcone/text.hpp"
#include "workload/job_trace.hpp"

namespace lightcone {

/// One rank's file of a Chakra trace.
struct ChakraRank {
  struct Node {
    enum class Kind : std::uint8_t { compute, send, receive, collective };

    std::uint64_t id = 0;
    Kind kind = Kind::compute;
    Seconds time{};  // of a compute
    Collective collective{};
    Bytes size;  // of the rank's input
    std::string group;
    std::uint64_t peer = 0;
    std::uint64_t tag = 0;
    std::vector<std::uint32_t> needs;  // places in `nodes`

    bool posts() const { return kind == Kind::send || kind == Kind::collective; }
  };

  /// Throws "FILE: node ID: cause".
  [[noreturn]] void refuse(const Node& node, std::string_view cause) const;

  std::string file;
  std::vector<Node> nodes;  // each after those that it needs, and otherwise in the file's order
};

/// The source's text is the file's bytes.
ChakraRank read_chakra_rank(const Source& source);

/// Matches the ranks' collectives and sends, and puts each rank's nodes in one order. The process groups whose names
/// match one of some shell patterns are the data-parallel ones. With none, a rank's only group is.
JobTrace join_chakra_ranks(const std::vector<ChakraRank>& ranks, const std::vector<std::string>& dp_groups);

/// The operation that a send, a receive or a collective is part of.
struct ChakraSeat {
  std::uint32_t stream = 0;
  std::uint32_t use = 0;
  std::uint32_t call = 0;
};

/// Gives `trace`, which has its streams, a cell for each rank. `seats` are by rank and node.
void write_chakra_scripts(const std::vector<ChakraRank>& ranks, const std::vector<std::vector<ChakraSeat>>& seats,
                          JobTrace& trace);

}  // namespace lightcone
