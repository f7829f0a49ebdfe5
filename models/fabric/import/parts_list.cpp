#include "fabric/import/parts_list.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "fabric/costs.hpp"
#include "lightcone/table.hpp"
#include "lightcone/text_file.hpp"

namespace lightcone {
namespace {

enum Column : std::uint8_t { name, price, kind, rate, ports, reach, power, latency, failure_rate, mtbf };

class Row {
 public:
  Row(const Table& table, std::size_t row, const Settings& scenario) : table_(table), row_(row), scenario_(scenario) {}

  /// Returns what the row sets, of which there may be only one.
  std::string apply() const {
    static const std::map<std::string_view, std::string_view> kinds{
        {"copper", "copper"}, {"dac", "copper"}, {"pluggable", "pluggable"},    {"transceiver", "pluggable"},
        {"lpo", "lpo"},       {"aoc", "aoc"},    {"coherent", "coherent"},      {"cpo", "cpo"},
        {"switch", "switch"}, {"nic", "nic"},    {"circuit-switch", "circuit"}, {"fibre", "fibre"},
        {"fiber", "fibre"}};
    if (!has(name)) table_.refuse(row_, name, "a part needs a name");
    const std::optional<Value> family = scenario_.catalogue("media").find(lower_case(table_.text(row_, name)));
    std::string word = lower_case(table_.text(row_, has(kind) ? kind : name));
    if (!has(kind) && family) word = family->table().need("kind").text();
    std::ranges::replace(word, ' ', '-');
    const auto found = kinds.find(word);
    if (found == kinds.end()) {
      table_.refuse(row_, kind,
                    "expected copper, pluggable, lpo, aoc, coherent, cpo, switch, nic, circuit-switch or fibre");
    }
    std::string what(found->second);
    if (what == "fibre") {
      scenario_.table("costs").get("fibre_price", table_.price(row_, price));
    } else if (what == "switch" || what == "nic" || what == "circuit") {
      set_ports(what);
    } else {
      what = family ? lower_case(table_.text(row_, name)) : table_.text(row_, name);
      set_medium(scenario_.table("media").table(what), std::string(found->second), family);
      what = "medium " + lower_case(what);
    }
    return what;
  }

 private:
  bool has(Column column) const { return !table_.text(row_, column).empty(); }

  double need(Column column, Dimension dimension, std::string_view usual_unit = {}) const {
    if (!has(column))
      table_.refuse(row_, column, column == rate ? "this part needs it" : "a medium that the catalogue lacks needs it");
    const double amount = table_.quantity(row_, column, dimension, usual_unit);
    if (amount == 0 && (column == rate || column == mtbf)) table_.refuse(row_, column, "must be more than zero");
    return amount;
  }

  /// [costs] has the figures of one port, at a set rate.
  void set_ports(const std::string& device) const {
    if (!has(ports) && device != "nic") table_.refuse(row_, ports, "a switch needs its number of ports");
    double units = has(ports) ? static_cast<double>(table_.integer(row_, ports, 1, 1'000'000)) : 1;
    if (device != "circuit") units *= need(rate, Dimension::rate) / Costs::port_rate.value;
    const Settings costs = scenario_.table("costs");
    costs.get(device + "_port_price", table_.price(row_, price) / units);
    if (has(power)) costs.get(device + "_port_power", fmt::format("{} W", need(power, Dimension::power, "W") / units));
  }

  /// A cable is sold with both its ends, and a medium's figures are for one.
  void set_medium(const Settings& medium, const std::string& medium_kind, const std::optional<Value>& family) const {
    constexpr double fit = 1e-9 / 3600;
    const double ends = medium_kind == "copper" || medium_kind == "aoc" ? 2 : 1;
    const auto set = [&](const char* key, double amount, const char* unit) {
      medium.get(key, fmt::format("{:.12g} {}", amount, unit));
    };
    medium.get("kind", medium_kind);
    medium.get("price", table_.price(row_, price) / ends);
    if (has(rate) || family) set("rate", need(rate, Dimension::rate) * 8 / 1e9, "Gb/s");
    if (has(reach) || !family) set("reach", need(reach, Dimension::length), "m");
    if (has(power)) set("power", need(power, Dimension::power, "W"), "W");
    if (has(latency)) set("latency", need(latency, Dimension::time) * 1e9, "ns");
    if (has(mtbf) && has(failure_rate)) table_.refuse(row_, mtbf, "give a failure rate or an MTBF, not both");
    if (medium_kind != "copper" && (has(mtbf) || has(failure_rate) || !family)) {
      set("failure_rate",
          (has(mtbf) ? 1 / need(mtbf, Dimension::time) : need(failure_rate, Dimension::failure_rate, "FIT")) / fit,
          "FIT");
    }
    if (family) inherit(medium, family->table());
  }

  /// From the catalogue's slowest member that is fast enough, and from its family.
  void inherit(const Settings& medium, const Settings& family) const {
    const std::vector<Value> members = family.need("members").list();
    const auto member = std::find_if(members.begin(), members.end() - 1, [&](const Value& one) {
      return one.table().need("rate").rate() >= medium.need("rate").rate();
    });
    for (const Settings& source : {member->table(), family}) {
      for (const std::string& key : source.keys()) {
        if (key == "members" || key == "any_rate" || medium.find(key)) continue;
        const Value value = source.need(key);
        medium.get(key, value.is_text() ? Settings::Default(value.text()) : value.integer(0, 1'000'000));
      }
    }
  }

  const Table& table_;
  std::size_t row_;
  const Settings& scenario_;
};

}  // namespace

void read_parts_list(const Source& source, const Settings& scenario) {
  const auto measure = [](const char* names) { return Table::optional(Table::with_unit(names)); };
  const Table table = Table::parse(
      source, {"name|part|item|model", Table::with_unit("price|unit price|cost|unit cost"),
               Table::optional("kind|type|category"), measure("rate|speed"), Table::optional("ports|radix"),
               measure("reach"), measure("power"), measure("latency"), measure("failure rate|fit"), measure("mtbf")});
  if (table.rows() == 0) source.refuse(1, "lists no parts; is the file cut off?");
  std::map<std::string, std::size_t> lines;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const auto [first, is_new] = lines.emplace(Row(table, row, scenario).apply(), table.line(row));
    if (!is_new) table.refuse(row, name, fmt::format("line {} has priced the {} already", first->second, first->first));
  }
}

void read_parts_list(const Settings& scenario) {
  if (!scenario.table("costs").find("parts")) return;
  const std::filesystem::path file = watched_file(scenario.table("costs"), "parts");
  read_parts_list({file.string(), read_text_file(file)}, scenario);
}

}  // namespace lightcone
