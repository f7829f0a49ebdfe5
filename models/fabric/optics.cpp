#include "fabric/optics.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <tuple>
#include <utility>

namespace lightcone {

Optics::Optics(const FabricSpec& spec, std::shared_ptr<const NetworkCopies> copies) : copies_(std::move(copies)) {
  const NetworkWiring& wiring = copies_->wiring();
  for (std::uint32_t network = 0; network < copies_->networks(); ++network) {
    for (std::uint32_t own = 0, alike = 0; own < wiring.cables(); own += alike) {
      alike = wiring.cables_alike(own);
      const IdRange<CableId> cables{{(network * wiring.cables()) + own}, alike};
      // Under rail-only, the last ports of a network may have no NIC.
      std::uint32_t plugged = alike;
      while (plugged > 0 && copies_->lower_end(cables[plugged - 1]).kind != wiring.lower_end(own).kind) --plugged;
      fit_hosts(spec, {cables.first, plugged});
      fit_hosts(spec, {cables[plugged], alike - plugged});
    }
  }
  fit_hosts(spec, copies_->scale_up_cables());
  for (std::uint32_t own = 0, alike = 0; own < wiring.switches(); own += alike) {
    alike = wiring.switches_alike(own);
    fit_switches(spec, {{own}, alike});
  }
}

void Optics::fit_hosts(const FabricSpec& spec, IdRange<CableId> cables) {
  if (cables.count == 0) return;
  const Position position = copies_->position_of(cables.first);
  const CableTier& tier = spec.tiers[position.tier];
  const End::Kind lower = copies_->lower_end(cables.first).kind;
  const HostRun run{{in_hosts_},
                    cables,
                    lower != End::network_switch,
                    copies_->upper_end(cables.first).kind != End::network_switch,
                    lower == End::nic && position.tier == 0 ? tier.breakout : 1};
  if (tier.medium.kind == Medium::Kind::copper || (!run.lower && !run.upper)) return;
  // A NIC's module is split over consecutive planes, and is listed with the first of them.
  if (position.network / spec.networks_per_plane() % run.planes != 0) return;
  host_runs_.push_back(run);
  in_hosts_ += cables.count * run.each();
}

void Optics::fit_switches(const FabricSpec& spec, IdRange<SwitchId> switches) {
  std::vector<Bank> banks = banks_of(spec, switches.first);
  if (switch_runs_.empty() || switch_runs_.back().banks != banks) {
    std::uint32_t each = 0;
    for (const Bank& bank : banks) each += bank.size;
    switch_runs_.push_back({in_network_, {switches.first, 0}, each, std::move(banks)});
  }
  switch_runs_.back().switches.count += switches.count;
  in_network_ += switches.count * switch_runs_.back().each;
}

/// A switch's neighbouring cables of one tier share twin-port modules, split ports, engines and lasers.
std::vector<Optics::Bank> Optics::banks_of(const FabricSpec& spec, SwitchId id) const {
  using enum Transceiver::Kind;
  const SwitchTier& switch_tier = spec.topology->facts().switch_tiers[copies_->switch_at(id).position.tier];
  if (switch_tier.passive) return {};
  std::vector<Bank> banks;
  const CableList cables = copies_->cables_of(id);
  for (std::uint32_t first = 0, count = 0; first < cables.size(); first += count) {
    const std::uint32_t number = copies_->tier_of(cables[first]);
    count = 1;
    while (first + count < cables.size() && copies_->tier_of(cables[first + count]) == number) ++count;
    const CableTier& tier = spec.tiers[number];
    if (tier.medium.kind == Medium::Kind::copper) continue;
    const auto add = [&](Transceiver::Kind kind, std::uint32_t each) {
      banks.push_back({kind, first, count, each, ceil_div(count, each), number});
    };
    const auto split = static_cast<std::uint32_t>(std::lround(switch_tier.port_rate / tier.line_rate));
    const bool co_packaged = tier.medium.kind == Medium::Kind::cpo;
    add(co_packaged ? engine : module, std::max(split, tier.medium.links));
    if (co_packaged) add(laser, tier.medium.laser.links);
  }
  return banks;
}

Optics::Fitting Optics::in_host(TransceiverId id) const {
  const HostRun& run = *std::prev(std::ranges::upper_bound(host_runs_, id, {}, &HostRun::first));
  const std::uint32_t index = id - run.first;
  const bool is_both = run.lower && run.upper;
  return {Transceiver::Kind::module,
          is_both ? index % 2 == 1 : run.upper,
          {run.cables[is_both ? index / 2 : index], copies_->plane_stride(), run.planes}};
}

Optics::Fitting Optics::in_switch(TransceiverId id) const {
  const std::uint32_t network = (id.index - in_hosts_) / in_network_;
  const std::uint32_t own = (id.index - in_hosts_) % in_network_;
  // A run without optics begins where the next one does, so the search passes it.
  const SwitchRun& run = *std::prev(std::ranges::upper_bound(switch_runs_, own, {}, &SwitchRun::first));
  const SwitchId holder = run.switches[(own - run.first) / run.each] + (network * copies_->wiring().switches());
  std::uint32_t index = (own - run.first) % run.each;
  auto bank = run.banks.begin();
  for (; index >= bank->size; ++bank) index -= bank->size;
  const std::uint32_t before = index * bank->cables_each;
  const CableList cables =
      copies_->cables_of(holder).subspan(bank->first + before, std::min(bank->cables_each, bank->cables - before));
  return {bank->kind, copies_->lower_end(cables.front()) != End{End::network_switch, holder.index}, cables};
}

IdRange<TransceiverId> Optics::of_switch(SwitchId id) const {
  const std::uint32_t switches = copies_->wiring().switches();
  const SwitchId own{id.index % switches};
  const SwitchRun& run = *std::prev(
      std::ranges::upper_bound(switch_runs_, own, {}, [](const SwitchRun& one) { return one.switches.first; }));
  return {{in_hosts_ + (id.index / switches * in_network_) + run.first + ((own - run.switches.first) * run.each)},
          run.each};
}

IdRange<TransceiverId> Optics::near(CableId cable, bool upper) const {
  const End end = upper ? copies_->upper_end(cable) : copies_->lower_end(cable);
  if (end.kind == End::network_switch) return of_switch({end.index});
  for (const HostRun& run : host_runs_) {
    for (std::uint32_t plane = 0; plane < run.planes; ++plane) {
      const CableId first{cable.index - (plane * copies_->plane_stride())};
      if (run.cables.contains(first))
        return {run.first + (((first - run.cables.first) * run.each()) + (upper && run.lower ? 1 : 0)), 1};
    }
  }
  return {};
}

void Optics::for_each(const std::function<void(Transceiver, CableId)>& visit) const {
  for (const HostRun& run : host_runs_) {
    for (const CableId cable : run.cables) {
      if (run.lower) visit({Transceiver::Kind::module, false}, cable);
      if (run.upper) visit({Transceiver::Kind::module, true}, cable);
    }
  }
  for (std::uint32_t network = 0; network < copies_->networks(); ++network) {
    for (const SwitchRun& run : switch_runs_) {
      for (const SwitchId own : run.switches) for_each_in(own + (network * copies_->wiring().switches()), run, visit);
    }
  }
}

void Optics::for_each_in(SwitchId id, const SwitchRun& run,
                         const std::function<void(Transceiver, CableId)>& visit) const {
  const CableList cables = copies_->cables_of(id);
  const auto is_lower = [&](CableId cable) { return copies_->lower_end(cable) == End{End::network_switch, id.index}; };
  const auto first_upper = std::partition_point(cables.begin(), cables.end(), is_lower) - cables.begin();
  for (const Bank& bank : run.banks) {
    for (std::uint32_t place = bank.first; place < bank.first + bank.cables; place += bank.cables_each)
      visit({bank.kind, place >= first_upper}, cables[place]);
  }
}

std::vector<Optics::Alike> Optics::alike() const {
  std::vector<Alike> sets;
  std::map<std::tuple<bool, Transceiver::Kind, std::uint32_t, std::size_t>, std::size_t> places;
  const auto add = [&](TransceiverId sample, std::uint32_t count) {
    if (count == 0) return;
    const Fitting one = (*this)[sample];
    const auto [place, is_new] = places.try_emplace(
        {sample.index < in_hosts_, one.kind, copies_->tier_of(one.cables.front()), one.cables.size()}, sets.size());
    if (is_new) sets.push_back({sample, 0});
    sets[place->second].count += count;
  };
  for (const HostRun& run : host_runs_) add(run.first, run.cables.count * run.each());
  for (const SwitchRun& run : switch_runs_) {
    const std::uint32_t switches = run.switches.count * copies_->networks();
    TransceiverId first{in_hosts_ + run.first};
    for (const Bank& bank : run.banks) {
      // The last transceiver of a bank may have fewer cables than the others.
      add(first, switches * (bank.size - 1));
      add(first + (bank.size - 1), switches);
      first = first + bank.size;
    }
  }
  return sets;
}

}  // namespace lightcone
