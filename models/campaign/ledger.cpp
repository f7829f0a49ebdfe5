#include "campaign/ledger.hpp"

#include <limits>
#include <numeric>

namespace lightcone {

void Binned::add(CampaignTime from, CampaignTime to, double value) {
  for (std::size_t bin = from.time_since_epoch() / width_; from < to; ++bin) {
    const CampaignTime until = std::min(to, CampaignTime(width_ * static_cast<std::int64_t>(bin + 1)));
    if (bin >= integrals_.size()) integrals_.resize(bin + 1);
    integrals_[bin] += value * Seconds(until - from).count();
    from = until;
  }
}

std::vector<double> Binned::means(CampaignTime end) const {
  std::vector<double> means;
  for (CampaignTime from{}; from < end; from += width_) {
    const double integral = means.size() < integrals_.size() ? integrals_[means.size()] : 0;
    means.push_back(integral / Seconds(std::min(width_, end - from)).count());
  }
  return means;
}

double Binned::mean(CampaignTime end) const {
  return std::accumulate(integrals_.begin(), integrals_.end(), 0.0) / since_start(end).count();
}

Ledger::Ledger(Seconds series_interval, const Sizes& sizes, bool keeps_incidents)
    : workers_(static_cast<double>(sizes.workers)),
      gpus_(sizes.gpus),
      cables_(sizes.cables),
      keeps_incidents_(keeps_incidents),
      result_{.failures = std::vector<double>(sizes.causes), .lost_gpu_hours = std::vector<double>(sizes.causes)},
      goodput_(to_ticks<Nanoseconds>(series_interval)),
      training_(goodput_),
      step_time_(goodput_),
      nodes_down_(goodput_),
      links_down_(goodput_) {}

void Ledger::book(Spent account, CampaignTime from, CampaignTime to, double share, Blame blame) {
  seconds_[static_cast<std::size_t>(account)] += Seconds(to - from).count() * share / workers_;
  if (account == Spent::productive) goodput_.add(from, to, share / workers_);
  if (blame)
    result_.lost_gpu_hours[blame->cause] += Seconds(to - from) / std::chrono::hours(1) * share / workers_ * gpus_;
}

void Ledger::log(const Incident& incident) {
  if (keeps_incidents_) result_.incidents.push_back(incident);
}

void Ledger::note_training(CampaignTime from, CampaignTime to, Seconds step_time) {
  training_.add(from, to, 1);
  step_time_.add(from, to, step_time.count());
}

void Ledger::note_health(CampaignTime from, CampaignTime to, std::uint32_t nodes_down, double links_down) {
  if (nodes_down >= by_nodes_down_.size()) by_nodes_down_.resize(nodes_down + 1);
  by_nodes_down_[nodes_down] += to - from;
  nodes_down_.add(from, to, nodes_down);
  links_down_.add(from, to, links_down);
}

ReplicaResult Ledger::close(CampaignTime end) {
  ReplicaResult result = std::move(result_);
  result.duration = since_start(end);
  result.network_uptime = 1 - (network_outage_ / workers_ / result.duration);
  result.link_availability = 1 - (links_down_.mean(end) / std::max(cables_, 1.0));
  Nanoseconds below{};
  for (const Nanoseconds time : by_nodes_down_) {
    below += time;
    if (below < 0.99 * result.duration) ++result.nodes_down_p99;
  }
  for (std::size_t account = 0; account < seconds_.size(); ++account) {
    result.time_budget[account] = seconds_[account] / since_start(end).count();
  }
  result.nodes_down = nodes_down_.mean(end);
  result.series = {goodput_.means(end), step_time_.means(end), nodes_down_.means(end), links_down_.means(end)};
  const std::vector<double> training = training_.means(end);
  for (std::size_t bin = 0; bin < training.size(); ++bin) {
    double& step_time = result.series.step_time[bin];
    step_time = training[bin] > 0 ? step_time / training[bin] : std::numeric_limits<double>::quiet_NaN();
  }
  return result;
}

}  // namespace lightcone
