#pragma once

#include <vector>

#include "campaign/fault.hpp"
#include "campaign/replica_result.hpp"

namespace lightcone {

/// The integral of something over each bin of time.
class Binned {
 public:
  explicit Binned(Nanoseconds width) : width_(width) {}

  /// It was `value` from `from` to `to`.
  void add(CampaignTime from, CampaignTime to, double value);

  /// Over the bins up to `end`, of which the last may be short.
  std::vector<double> means(CampaignTime end) const;
  double mean(CampaignTime end) const;

 private:
  Nanoseconds width_;
  std::vector<double> integrals_;
};

/// Books the time of a replica's workers, each of which is an equal share of the job, and what happens to it.
class Ledger {
 public:
  struct Sizes {
    std::size_t workers;
    std::size_t causes;
    double gpus;
    double cables;
  };

  Ledger(Seconds series_interval, const Sizes& sizes, bool keeps_incidents);

  /// One worker spent `share` of this time on `account`.
  void book(Spent account, CampaignTime from, CampaignTime to, double share, Blame blame);

  /// One worker stood still because of the network.
  void note_network_outage(CampaignTime from, CampaignTime to) { network_outage_ += to - from; }

  void count_failure(std::uint32_t cause) { ++result_.failures[cause]; }
  void count_interruption() { ++result_.interruptions; }
  void count_stock_out() { ++result_.stock_outs; }
  void log(const Incident& incident);

  /// One worker trained at this pace, whether or not the work is kept.
  void note_training(CampaignTime from, CampaignTime to, Seconds step_time);

  void note_health(CampaignTime from, CampaignTime to, std::uint32_t nodes_down, double links_down);

  /// All of a result but its steps.
  ReplicaResult close(CampaignTime end);

 private:
  double workers_;
  double gpus_;
  double cables_;
  bool keeps_incidents_;
  ReplicaResult result_;
  Seconds network_outage_{};
  std::vector<Nanoseconds> by_nodes_down_;
  std::array<double, spent_names.size()> seconds_{};
  Binned goodput_;
  Binned training_;
  Binned step_time_;
  Binned nodes_down_;
  Binned links_down_;
};

}  // namespace lightcone
