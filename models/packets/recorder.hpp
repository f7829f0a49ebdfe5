#pragma once

#include <array>

#include "network/flow_options.hpp"
#include "packets/connections.hpp"
#include "packets/packet_report.hpp"

namespace lightcone::packet {

/// Follows each tier, the watched links and a sample of senders over time, and sums up the use of every link. All is
/// in integers, so it does not matter how the work is shared out. Threads may record at once, for different links.
class Recorder {
 public:
  /// Times are in ticks, and rates in bytes a second. The last two keep a bin's largest value, and the others its sum.
  enum Measure : std::uint8_t { busy, paused, marks, pauses, drops, payload, queue, allowed_rate };

  Recorder(const Team& team, const Partition& partition, const PortMap& map, const Connections& connections,
           std::size_t accounts, std::vector<LinkId> watched);

  /// These four are about a link, up to the context's present unless they say otherwise.
  void count(const Context& context, LinkId link, Measure event);
  void hold(const Context& context, LinkId link, StepTime since, std::int64_t queued_bytes);
  void stall(const Context& context, LinkId link, StepTime since);
  /// The link spent a `share` of this time on an account's traffic.
  void use(const Context& context, LinkId link, StepTime from, StepTime to, std::uint8_t account, double share = 1);

  void send(const Context& context, PairId pair, std::uint32_t bytes, Rate allowed);

  /// Joins what all ranks and threads have recorded up to `end`. Collective, and then either result can be had.
  void finish(StepTime end);
  LinkUse link_use() const;
  PacketSeries series(const Placement& placement) const;

 private:
  using Bin = std::array<std::int64_t, allowed_rate + 1>;

  /// One thread's bins, row by row. They are 2^shift ticks wide, and join in pairs whenever they run out.
  struct alignas(64) Sheet {
    std::vector<Bin> bins;
    int shift = 0;

    void widen_to(int wider);
  };

  struct LinkTotal {
    LinkId link;
    std::uint32_t account;
    std::int64_t busy;
  };

  /// Gives `amount(first, end)` to each bin, for its ticks of a stretch of time, which may be a mere moment.
  template <class Amount>
  void note(const Context& context, std::uint32_t row, Measure measure, StepTime from, StepTime to, Amount amount);
  template <class Amount>
  void note(const Context& context, LinkId link, Measure measure, StepTime from, StepTime to, Amount amount);

  std::uint32_t first_sender_row() const { return size32(tiers_) + size32(watched_); }
  std::vector<double> values(std::uint32_t row, Measure measure) const;
  /// Each bin's value over its length in ticks, times `factor`.
  std::vector<double> per_tick(std::uint32_t row, Measure measure, double factor) const;
  PacketSeries::Ports ports_in(std::uint32_t row, std::string name, std::uint32_t tier, double links) const;

  const Team& team_;
  const Partition& partition_;
  const PortMap& map_;
  const Connections& connections_;
  std::size_t accounts_;
  std::vector<TierUse> tiers_;  // the first rows; scale-up is the last of them
  std::vector<LinkId> watched_;
  IdVector<LinkId, std::uint32_t> watched_rows_;
  std::uint32_t pair_stride_;       // between the senders that are followed
  std::vector<Sheet> sheets_;       // by thread; once finished, the first has all
  std::vector<std::int64_t> busy_;  // by link and account
  std::vector<LinkTotal> totals_;
  StepTime end_;
};

}  // namespace lightcone::packet
