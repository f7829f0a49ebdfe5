#pragma once

#include <vector>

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

/// Books the time of a replica's workers, each of which is an equal share of the job.
class Ledger {
 public:
  Ledger(Seconds series_interval, std::size_t workers);

  /// One worker spent `share` of this time on `account`.
  void book(Spent account, CampaignTime from, CampaignTime to, double share = 1);

  /// One worker trained at this pace, whether or not the work is kept.
  void note_training(CampaignTime from, CampaignTime to, Seconds step_time);

  void note_health(CampaignTime from, CampaignTime to, double nodes_down, double links_down);

  /// Fills in the result's time budget, series and nodes down.
  void close(CampaignTime end, ReplicaResult& result) const;

 private:
  double workers_;
  std::array<double, spent_names.size()> seconds_{};
  Binned goodput_;
  Binned training_;
  Binned step_time_;
  Binned nodes_down_;
  Binned links_down_;
};

}  // namespace lightcone
