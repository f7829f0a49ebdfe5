// Runs the flows that flow_paths printed in SimGrid, STEPS times in lockstep, and prints when each last finished.
// SimGrid gets its plain max-min model, with no TCP effects, and one actor, which is the cheapest way to drive it.

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <simgrid/s4u.hpp>
#include <string>
#include <vector>

namespace {

namespace s4u = simgrid::s4u;

struct Flow {
  s4u::Host* from = nullptr;
  s4u::Host* to = nullptr;
  double bytes = 0;
  double start = 0;
  double finish = 0;
};

template <class T>
T next(std::istream& input) {
  T value{};
  input >> value;
  return value;
}

/// SimGrid has one route for each pair of hosts, so no two flows may join the same pair.
std::vector<Flow> build_platform(std::istream& input) {
  s4u::NetZone* zone = s4u::create_full_zone("fabric");
  std::vector<s4u::Host*> hosts(next<std::size_t>(input));
  std::vector<s4u::Link*> links(next<std::size_t>(input));
  std::vector<Flow> flows(next<std::size_t>(input));
  for (std::size_t id = 0; id < hosts.size(); ++id) hosts[id] = zone->create_host(std::to_string(id), 1.0);
  for (std::size_t id = 0; id < links.size(); ++id) {
    links[id] = zone->create_link(std::to_string(id), next<double>(input));
    links[id]->set_latency(next<double>(input));
  }
  for (Flow& flow : flows) {
    flow = {hosts.at(next<std::size_t>(input)), hosts.at(next<std::size_t>(input)), next<double>(input),
            next<double>(input)};
    std::vector<s4u::LinkInRoute> path;
    for (int hops = next<int>(input); hops > 0; --hops) path.emplace_back(links.at(next<std::size_t>(input)));
    zone->add_route(flow.from->get_netpoint(), flow.to->get_netpoint(), nullptr, nullptr, path, false);
  }
  zone->seal();
  return flows;
}

void run_step(const std::vector<Flow*>& by_start) {
  std::vector<s4u::CommPtr> sends;
  sends.reserve(by_start.size());
  for (const Flow* flow : by_start) {
    s4u::this_actor::sleep_until(flow->start);
    sends.push_back(s4u::Comm::sendto_async(flow->from, flow->to, static_cast<std::uint64_t>(flow->bytes)));
  }
  for (std::size_t index = 0; index < sends.size(); ++index)
    by_start[index]->finish = sends[index]->wait()->get_finish_time();
}

}  // namespace

int main(int argc, char** argv) try {
  s4u::Engine engine(&argc, argv);
  if (argc != 3) throw std::invalid_argument("usage: simgrid_peer PATHS STEPS");
  xbt_log_control_set("root.threshold:warning");
  for (const char* setting : {"network/model:CM02", "network/TCP-gamma:0", "network/crosstraffic:0"})
    s4u::Engine::set_config(setting);
  std::ifstream input;
  input.exceptions(std::ios::failbit);
  input.open(argv[1]);
  std::vector<Flow> flows = build_platform(input);

  std::vector<Flow*> by_start;
  by_start.reserve(flows.size());
  for (Flow& flow : flows) by_start.push_back(&flow);
  std::ranges::stable_sort(by_start, {}, &Flow::start);
  s4u::Actor::create("driver", flows.at(0).from, [&, steps = std::stoi(argv[2])] {
    for (int step = 0; step < steps; ++step) run_step(by_start);
  });
  engine.run();

  std::cout << std::setprecision(12) << "{\"finish_s\": [";
  for (const Flow& flow : flows) std::cout << flow.finish << (&flow == &flows.back() ? "]}\n" : ", ");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
