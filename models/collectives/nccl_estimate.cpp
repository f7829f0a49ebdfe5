#include "collectives/nccl_estimate.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "collectives/algorithms/stages.hpp"
#include "collectives/nccl_channels.hpp"

namespace lightcone {
namespace {

using Option = NcclEstimate::Option;

/// One figure for each protocol, in the order Simple, LL128, LL.
struct ByProtocol {
  std::array<double, 3> figures;

  double operator[](Protocol protocol) const { return figures.at(static_cast<std::size_t>(protocol)); }
};

/// An algorithm's latencies in µs: to start, for a hop over NVLink, and for a hop through the network.
struct Latencies {
  ByProtocol start;
  ByProtocol within;
  ByProtocol across;
};
constexpr Latencies ring_latencies{{8.4, 14, 6.6}, {3.4, 1.9, 0.6}, {14, 4, 2.7}};
constexpr Latencies tree_latencies{{8.4, 14, 6.8}, {4, 1.25, 0.6}, {14, 8.5, 5}};
constexpr double nvls_latency = 25;

/// One rate in GB/s for groups of one domain, of two, and of more.
using ByDomains = std::array<double, 3>;

/// What NCCL expects at most of a generation of GPUs. The rate under LL is for all channels, and the others for one.
struct Limits {
  ByDomains ll;
  ByDomains ring_ll128;
  ByDomains tree_ll128;
  ByDomains tree;
  ByDomains nvls_tree;
  double nvls_efficiency;
};

/// Between domains, LL's rate depends on the host's processor, and these are the figures for any but AMD's.
constexpr Limits ampere{{87.7, 39, 20.4}, {20, 20, 20}, {20, 20, 20}, {24, 23.6, 17.8}, {}, 0};
constexpr Limits hopper{{141, 39, 20.4}, {36.7, 36.7, 36.7}, {36.7, 36.7, 29}, {38.7, 41.4, 36}, {0, 57.7, 45.5}, 0.85};
constexpr Limits blackwell{{282, 39, 20.4}, {34.5, 34.6, 34.5}, {55.6, 31.67, 20}, {70, 42.8, 24}, {0, 96, 43.8}, 0.74};

const Limits& limits_of(Transport::Tuning tuning) {
  return tuning == Transport::Tuning::ampere ? ampere : tuning == Transport::Tuning::hopper ? hopper : blackwell;
}

/// Returns the share of its rate that a tree keeps. NCCL lists it in tenths for each doubling of the size from 64
/// bytes.
double sag_of(Protocol protocol, Bytes size) {
  constexpr std::array<std::array<std::uint8_t, 23>, 3> tenths{
      {{9, 9, 9, 9, 9, 9, 9, 8, 7, 6, 6, 5, 5, 5, 5, 6, 7, 8, 7, 7, 8, 9, 9},
       {10, 10, 10, 10, 10, 9, 8, 8, 8, 7, 6, 6, 6, 6, 6, 6, 8, 9, 9, 9, 9, 10, 10},
       {10, 10, 10, 10, 9, 8, 7, 7, 7, 7, 6, 5, 4, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10}}};
  const auto& own = tenths.at(static_cast<std::size_t>(protocol));
  const auto doublings = static_cast<std::size_t>(std::ilogb(std::max(size.value / 64, 1.0)));
  return doublings < own.size() ? own.at(doublings) / 10.0 : 1;
}

double time_of(const Option& option, Bytes size) {
  const double rate = option.rate * (option.sags ? sag_of(option.choice.protocol, size) : 1);
  return (option.latency * (size >= option.plateau_size ? option.plateau : 1)) + (size.value / 1000 / rate);
}

/// Works out the latency and the rate of each algorithm for one call.
class Tuner {
 public:
  explicit Tuner(const Call& call)
      : call_(call),
        graphs_(call.shape),
        limits_(limits_of(call.transport().tuning)),
        ranks_(call.shape.ranks),
        domains_(call.shape.domains),
        steps_(has_root(call.collective) ? ranks_ : laps_of(call.collective) * (ranks_ - 1)) {}

  Option ring(Protocol protocol) const {
    const NcclChannels& rings = graphs_.ring;
    double rate = sum_of(rings);
    if (protocol == Protocol::ll) rate = std::min(rate / 2, limit(limits_.ll));
    if (protocol == Protocol::ll128) rate = std::min(0.92 * rate, rings.count * limit(limits_.ring_ll128));
    Option option{
        {Algorithm::ring, protocol}, ring_latencies.start[protocol] + ring_hops(protocol), rate * ranks_ / steps_};
    if (protocol == Protocol::simple && call_.shape.crosses() && is_all_reduce(call_.collective)) {
      // The plateau begins with 64 bytes for each rank and channel, and NCCL runs each ring as two channels.
      option.plateau = 1.4;
      option.plateau_size = Bytes{64 * 2 * rings.count * ranks_};
    }
    return option;
  }

  Option tree(Protocol protocol) const {
    const NcclChannels& trees = graphs_.tree;
    double rate = std::min(0.92 * sum_of(trees), trees.count * limit(limits_.tree));
    if (protocol == Protocol::ll) rate = std::min(rate / 3.8, limit(limits_.ll));
    if (protocol == Protocol::ll128) {
      const double payload = call_.shape.crosses() ? 120.0 / 128 : 7.0 / 9;
      rate = std::min(rate * payload, trees.count * limit(limits_.tree_ll128));
    }
    // A lone GPU must serve both its parent and its children.
    if (call_.shape.widest == 1) rate *= 0.85;
    const double hops = ((std::floor(ranks_ / domains_) - 1) * tree_latencies.within[protocol]) +
                        (depth() * network_hop(tree_latencies.across[protocol], protocol));
    return {.choice = {{"tree"}, protocol},
            .latency = tree_latencies.start[protocol] + (2 * hops),
            .rate = rate / 2,
            .sags = true};
  }

  Option pat() const {
    const double hop = network_hop(tree_latencies.across[Protocol::simple]);
    return {{{"pat"}, Protocol::simple}, 8 + (depth() * hop / 3.5) + (2.8 * ranks_), 0.75 * sum_of(graphs_.ring)};
  }

  bool has_nvls() const { return reduces_within(call_) && limits_.nvls_efficiency > 0 && graphs_.nvls.count >= 2; }

  Option nvls() const {
    const double latency = nvls_latency + (call_.shape.crosses() ? network_hop(18) : 0);
    return {{{"in-network"}, Protocol::simple}, latency, nvls_rate(graphs_.nvls.across)};
  }

  Option nvls_tree() const {
    const double most = std::min(graphs_.nvls.across * (domains_ == 2 ? 2 : 1), limit(limits_.nvls_tree));
    // NCCL expects a sag on Blackwell with x86 hosts. Those of a domain that spans several nodes are Arm's.
    const Cluster& cluster = call_.spec().cluster;
    return {.choice = {{"nvls-tree"}, Protocol::simple},
            .latency = nvls_latency + (2 * depth() * network_hop(20.9)),
            .rate = nvls_rate(most),
            .sags = &limits_ == &blackwell && cluster.scale_up_gpus <= cluster.gpus_per_node};
  }

  /// The fabric's switches add up what a chain has summed in each domain.
  Option collnet() const {
    const double latency = (2 * (std::floor(ranks_ / domains_) - 1) * 2.8) + network_hop(30);
    return {{{"in-network"}, Protocol::simple}, latency, graphs_.tree.count * graphs_.tree.within / 2};
  }

 private:
  double limit(const ByDomains& rates) const { return rates.at(std::min(call_.shape.domains, 3U) - 1); }
  double depth() const { return std::ilogb(domains_); }

  /// Between two domains a tree sends each byte only once, so NCCL takes the rate within them.
  double sum_of(const NcclChannels& channels) const {
    return channels.count * (domains_ <= 2 ? channels.within : channels.across);
  }

  /// Adds the plugin's latency to NCCL's own. Simple pays it a second time, for a flush.
  double network_hop(double own, Protocol protocol = Protocol::simple) const {
    return own + (call_.transport().plugin_latency.count() * 1e6 * (protocol == Protocol::simple ? 2 : 1));
  }

  double ring_hops(Protocol protocol) const {
    const double within = ring_latencies.within[protocol];
    const double across = ring_latencies.across[protocol];
    if (!call_.shape.crosses()) return has_root(call_.collective) ? within : steps_ * within;
    // A broadcast pays for one hop if all its rings take the same order, as they do through one NIC.
    if (has_root(call_.collective)) return call_.shape.channels == 1 ? across : steps_ * across;
    // The host posts each step. With one GPU in each domain, nothing hides a hop, and it takes as long as a tree's.
    const double posting = protocol == Protocol::simple ? 3 : 1;
    const double crossing = network_hop(ranks_ == domains_ ? tree_latencies.across[protocol] : across, protocol);
    const double crossings = laps_of(call_.collective) * (domains_ - 1);
    return ((steps_ - crossings) * std::max(within, posting)) + (crossings * crossing);
  }

  /// Returns the buffer's rate in NVSwitch, if no leader moves more than `most`. The two laps of an all-reduce overlap.
  double nvls_rate(double most) const {
    const NcclChannels& leaders = graphs_.nvls;
    const double each = leaders.within * limits_.nvls_efficiency * (leaders.count - 1) / leaders.count;
    if (is_all_reduce(call_.collective)) return leaders.count * std::min(2 * each, most) * ranks_ / steps_;
    return leaders.count * std::min(each * (1 - (domains_ / ranks_)), most);
  }

  const Call& call_;
  NcclGraphs graphs_;
  const Limits& limits_;
  double ranks_;
  double domains_;
  /// A ring takes this many steps.
  double steps_;
};

}  // namespace

bool allows(const Call& call, Protocol protocol) {
  const Transport& transport = call.transport();
  if (protocol == Protocol::simple) return true;
  if (transport.ideal) return false;
  if (!call.shape.crosses()) return true;
  if (transport.flushes && transport.flush_needs_simple) return false;
  // LL128 relies on whole 128-byte writes, which the host's processor may split.
  return protocol == Protocol::ll || (transport.network_ll128 && call.spec().gpudirect);
}

NcclEstimate::NcclEstimate(const Call& call) {
  if (!follows_nccl(call) || call.collective == Collective::all_to_all) return;
  const Tuner tuner(call);
  const bool all_reduce = is_all_reduce(call.collective);
  for (const Protocol protocol : {Protocol::ll, Protocol::ll128, Protocol::simple}) {
    if (!allows(call, protocol)) continue;
    if (all_reduce) options_.push_back(tuner.tree(protocol));
    options_.push_back(tuner.ring(protocol));
  }
  if (has_root(call.collective)) return;
  if (!call.shape.crosses()) {
    if (tuner.has_nvls()) options_.push_back(tuner.nvls());
  } else if (all_reduce) {
    if (call.spec().switch_reduction) options_.push_back(tuner.has_nvls() ? tuner.nvls() : tuner.collnet());
    if (tuner.has_nvls()) options_.push_back(tuner.nvls_tree());
  } else if (call.shape.widest == 1) {
    options_.push_back(tuner.pat());
  }
}

std::optional<Choice> NcclEstimate::choose(Algorithm wanted, Bytes size) const {
  std::optional<Choice> best;
  double least = std::numeric_limits<double>::infinity();
  for (const Option& option : options_) {
    if (wanted != Algorithm::automatic && wanted != option.choice.algorithm) continue;
    if (const double time = time_of(option, size); time < least) {
      best = option.choice;
      least = time;
    }
  }
  return best;
}

}  // namespace lightcone
