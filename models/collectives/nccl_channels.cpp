#include "collectives/nccl_channels.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <span>

namespace lightcone {
namespace {

using Tuning = Transport::Tuning;
using Speeds = std::span<const double>;

/// NCCL tries only these rates for a channel, in GB/s, in a group of one domain and in a group of several.
constexpr auto ampere_within = std::to_array<double>({40, 30, 20, 18, 15, 12, 10, 9, 7, 6, 5, 4, 3});
constexpr auto ampere_across =
    std::to_array<double>({48, 30, 28, 24, 20, 18, 15, 12, 10, 9, 7, 6, 5, 4, 3, 2.4, 1.2, 0.24, 0.12});
constexpr auto hopper_within = std::to_array<double>({60, 50, 40, 30, 24, 20, 15, 12, 11, 6, 3});
constexpr auto hopper_across =
    std::to_array<double>({48, 45, 42, 40, 30, 24, 22, 20, 17.5, 15, 12, 6, 3, 2.4, 1.2, 0.24, 0.12});
constexpr auto blackwell_within = std::to_array<double>({90, 80, 70, 60, 50, 45, 40, 30, 24, 20, 19, 18});
constexpr auto blackwell_across =
    std::to_array<double>({96, 86, 80, 48, 45.1, 42, 40, 30, 24, 22, 20, 17.5, 15, 12, 6, 3, 2.4, 1.2, 0.24, 0.12});

struct Generation {
  Speeds within;
  Speeds across;
  /// NCCL counts on this share of an NVLink's rate.
  double nvlink_share;
};

Generation generation_of(Tuning tuning) {
  if (tuning == Tuning::ampere) return {ampere_within, ampere_across, 20.0 / 25};
  if (tuning == Tuning::hopper) return {hopper_within, hopper_across, 20.6 / 25};
  return {blackwell_within, blackwell_across, 40.1 / 50};
}

/// No algorithm has more channels than this.
constexpr double most_channels = 32;
constexpr double no_limit = std::numeric_limits<double>::infinity();

/// What NCCL knows of one domain's part of a group. Rates are in GB/s.
class Search {
 public:
  explicit Search(const GroupShape& shape) : shape_(shape) {
    const FabricSpec& spec = shape.fabric->spec();
    const Generation generation = generation_of(spec.transport.tuning);
    speeds_ = shape.crosses() ? generation.across : generation.within;
    if (shape.widest > 1) nvlink_ = spec.cluster.scale_up_rate.value / 1e9 * generation.nvlink_share;
    if (shape.crosses()) nic_ = spec.tiers[0].line_rate.value / 1e9 * spec.planes;
  }

  /// Lowers the speed for as long as that may raise the sum over the rings, and then splits each fast ring in two.
  NcclChannels rings() const {
    double count = 0;
    double best = speeds_.back();
    for (const double speed : speeds_) {
      if (count > 0 && speed < 0.49 * best) break;
      double fitting = std::min(most_channels, shape_.channels * std::floor(nic_ / speed));
      while (fitting > 0 && !fits_nvlink(fitting, speed, shape_.crosses())) --fitting;
      if (fitting * speed <= count * best) continue;
      count = fitting;
      best = speed;
    }
    count = std::max(count, 1.0);
    const bool is_ampere = shape_.fabric->spec().transport.tuning == Tuning::ampere;
    const bool splits = best >= 25 && count < most_channels && (is_ampere || best >= 50 || count <= 4);
    return splits ? NcclChannels{std::min(2 * count, most_channels), best / 2, best / 2}
                  : NcclChannels{count, best, best};
  }

  /// There are as many trees as rings. Their chains need not close, so they may be faster within the domain.
  NcclChannels trees(NcclChannels rings) const {
    rings.within = raised(rings.within, [&](double speed) { return fits_nvlink(rings.count, speed, true); });
    return rings;
  }

  /// Each GPU's port carries every leader's slice once, and its own twice. Between domains a leader needs a NIC.
  NcclChannels leaders() const {
    const bool uses_all_nics = shape_.channels < shape_.fabric->spec().transport.most_nics;
    const double nics = uses_all_nics ? shape_.channels : shape_.widest_nics;
    const double count = std::min(most_channels, shape_.crosses() ? nics : shape_.widest);
    const double most = std::max(std::min(nic_, nvlink_ / (count + 1)), speeds_.back());
    const double within = *std::ranges::lower_bound(speeds_, most, std::greater());
    return {count, within, raised(within, [&](double speed) { return speed <= nic_; })};
  }

 private:
  /// If the channels are chains that end at each GPU in turn, then each port is spared one in so many.
  bool fits_nvlink(double count, double speed, bool are_chains) const {
    const double spared = are_chains ? std::floor(count / shape_.widest) : 0;
    return (count - spared) * speed <= nvlink_;
  }

  /// NCCL's second pass takes the next higher speed while that fits, until it has doubled the first.
  template <class Fits>
  double raised(double first, Fits fits) const {
    double speed = first;
    for (auto next = speeds_.rbegin(); next != speeds_.rend() && speed < 2 * first && fits(*next); ++next)
      speed = std::max(speed, *next);
    return speed;
  }

  const GroupShape& shape_;
  Speeds speeds_;
  double nvlink_ = no_limit;
  double nic_ = no_limit;
};

}  // namespace

NcclGraphs::NcclGraphs(const GroupShape& shape) {
  const Search search(shape);
  ring = search.rings();
  tree = search.trees(ring);
  nvls = search.leaders();
}

}  // namespace lightcone
