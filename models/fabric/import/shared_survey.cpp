#include "fabric/import/shared_survey.hpp"

#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>
#include <utility>

#include "fabric/import/switch_levels.hpp"
#include "fabric/topologies/file_topology.hpp"
#include "lightcone/random.hpp"

namespace lightcone {

template <MaybeConst<Survey::Device> T>
auto fields_of(T& device) {
  auto& [name, role, line, ports, chassis, block] = device;
  return std::tie(name, role, line, ports, chassis, block);
}

template <MaybeConst<Survey::Link> T>
auto fields_of(T& link) {
  auto& [from, to, line, adapter, rate, length, latency, medium, width] = link;
  return std::tie(from, to, line, adapter, rate, length, latency, medium, width);
}

/// The links are packed apart, and only the file's reader needs the keys.
template <MaybeConst<Survey> T>
auto fields_of(T& survey) {
  auto& [file, devices, keys, links, notes, hosts_in_order, counts_links, gpus_per_node, gpu, scale_up_rate, nodes,
         usual_links, shared_links, rate_factors] = survey;
  return std::tie(file, devices, notes, hosts_in_order, counts_links, gpus_per_node, gpu, scale_up_rate, nodes,
                  usual_links);
}

namespace {

/// Returns a key for one step on a survey, which covers all that may have changed in it since it was read.
template <class... More>
std::uint64_t key_of(std::string_view step, const Survey& survey, const More&... more) {
  std::uint64_t key = stream_key(survey.shared_links->key, step);
  for (const std::byte byte : packed(survey.nodes, survey.notes, survey.rate_factors, more...))
    key = mix(key, std::to_integer<std::uint64_t>(byte));
  return key;
}

Survey with_links(Survey survey) {
  Unpacker(survey.shared_links->packed_links).read(survey.links);
  if (survey.rate_factors.empty()) return survey;
  const std::vector<std::uint32_t> levels = find_levels(survey);
  for (Survey::Link& link : survey.links)
    link.rate = link.rate.value() * survey.rate_factors.at(link_level(survey, levels, link));
  return survey;
}

std::array<Rate, most_levels> find_usual_rates(const Survey& survey) {
  const std::vector<std::uint32_t> levels = find_levels(survey);
  std::vector<bool> is_node(survey.devices.size());
  for (const std::uint32_t node : survey.nodes) is_node[node] = true;
  std::array<std::map<Rate, std::size_t, std::greater<>>, most_levels> tallies;
  for (const Survey::Link& link : survey.links) {
    if (is_node[link.from] || survey.is_switch(link.from)) ++tallies.at(link_level(survey, levels, link))[*link.rate];
  }
  std::array<Rate, most_levels> rates{};
  std::ranges::transform(tallies, rates.begin(), [](const auto& tally) {
    return tally.empty() ? Rate{}
                         : std::ranges::max_element(tally, {}, [](const auto& one) { return one.second; })->first;
  });
  return rates;
}

}  // namespace

Survey share_survey(std::uint64_t key, const std::function<Survey()>& read) {
  Unpacker unpacker(share_on_host(key, [&] {
    const Survey survey = read();
    const auto without_rate = std::ranges::count_if(survey.links, [](const Survey::Link& link) { return !link.rate; });
    return packed(survey, survey.links.size(), static_cast<std::size_t>(without_rate), survey.links);
  }));
  auto survey = unpacker.next<Survey>();
  const auto count = unpacker.next<std::size_t>();
  const auto without_rate = unpacker.next<std::size_t>();
  survey.shared_links = std::make_shared<const SharedLinks>(SharedLinks{key, count, without_rate, unpacker});
  return survey;
}

std::array<Rate, most_levels> usual_rates(const Survey& shared) {
  Unpacker rates(share_on_host(key_of("rates", shared), [&] { return packed(find_usual_rates(with_links(shared))); }));
  return rates.next<std::array<Rate, most_levels>>();
}

std::shared_ptr<const Topology> share_topology(const Survey& shared, const SurveyDefaults& defaults) {
  const auto& [nics_per_node, rates, oversubscription, radix] = defaults;
  const std::uint64_t key = key_of("topology", shared, nics_per_node, rates, oversubscription, radix);
  const auto plan = [&] { return FileTopology::pack(plan_site(with_links(shared), defaults)); };
  return std::make_shared<FileTopology>(key, Unpacker(share_on_host(key, plan)));
}

}  // namespace lightcone
