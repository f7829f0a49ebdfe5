#pragma once

#include <algorithm>

#include "collectives/operation.hpp"
#include "network/program.hpp"
#include "workload/accounts.hpp"

namespace lightcone {

/// One recorded step, for the fewest ranks that can run it. A wider job is several copies of them, side by side.
struct JobTrace {
  using Ranks = std::vector<std::uint32_t>;

  struct Call {
    std::uint32_t grouping;
    Collective collective;
    Bytes size;  // of the whole buffer, or of one send

    friend auto operator<=>(const Call&, const Call&) = default;
  };

  /// It becomes a channel. A call runs in all groups of its grouping at once.
  struct Stream {
    enum class Kind : std::uint8_t {
      within_copy,
      across_copies,  // each group joins its like in all copies
      sends,          // each group is a source and a destination
    };

    Kind kind;
    std::vector<std::vector<Ranks>> groupings;
    std::vector<Call> calls;
  };

  /// Ranks that run one script in lockstep.
  struct Cell {
    std::uint32_t first;
    std::uint32_t count;
    std::vector<std::uint32_t> streams;  // by slot
    Script script;
  };

  std::uint32_t ranks() const { return cells.back().first + cells.back().count; }

  std::vector<Stream> streams;
  std::vector<Cell> cells;
  std::uint32_t replicas = 1;  // data-parallel, in one copy
  std::uint32_t recorded_copies = 1;
  std::string why_not_wider;  // empty if it can have more copies
};

/// Writes a script in which a wait names its operation, and so stands for those before it in that slot too.
class ScriptWriter {
 public:
  void compute(Seconds time, Activity activity = whole_step, std::uint32_t micro_batch = 0) {
    const StepAccount account = activity == weight_update ? optimizer_account : compute_account;
    if (time > Seconds{}) script_.push_back({Instruction::Kind::compute, account, 0, 0, time, activity, micro_batch});
  }

  /// Returns how many the slot has had.
  std::uint32_t post(std::uint8_t slot, std::uint32_t call, StepAccount account) {
    script_.push_back({Instruction::Kind::post, account, slot, call});
    return ++tally_of(slot).posted;
  }

  /// Until the slot's first `count` operations are over.
  void await(std::uint8_t slot, std::uint32_t count, StepAccount account) {
    for (Tally& tally = tally_of(slot); tally.awaited < count; ++tally.awaited)
      script_.push_back({Instruction::Kind::wait, account, slot});
  }

  std::uint32_t posted(std::uint8_t slot) { return tally_of(slot).posted; }
  Script take() && { return std::move(script_); }

 private:
  struct Tally {
    std::uint32_t posted = 0;
    std::uint32_t awaited = 0;
  };

  Tally& tally_of(std::uint8_t slot) {
    tallies_.resize(std::max<std::size_t>(tallies_.size(), slot + 1));
    return tallies_[slot];
  }

  Script script_;
  std::vector<Tally> tallies_;
};

}  // namespace lightcone
