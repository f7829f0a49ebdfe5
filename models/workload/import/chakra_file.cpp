#include <fmt/format.h>

#include <map>
#include <protozero/pbf_reader.hpp>
#include <queue>
#include <unordered_map>

#include "lightcone/error.hpp"
#include "workload/import/chakra.hpp"

namespace lightcone {
namespace {

using Node = ChakraRank::Node;
using protozero::pbf_reader;
using protozero::tag_and_type;
using enum protozero::pbf_wire_type;

struct Attribute {
  double number = 0;
  std::string_view text;
};

/// A node or the metadata, with the fields of Chakra's et_def.proto that matter here.
struct Record {
  std::optional<double> number(std::string_view name) const {
    const auto found = attributes.find(name);
    return found == attributes.end() ? std::nullopt : std::optional(found->second.number);
  }

  std::uint64_t id = 0;
  std::uint64_t type = 0;
  std::uint64_t microseconds = 0;
  std::vector<std::uint64_t> control;
  std::vector<std::uint64_t> data;
  std::map<std::string_view, Attribute> attributes;
};

std::string_view take_text(pbf_reader& message) {
  const protozero::data_view view = message.get_view();
  return {view.data(), view.size()};
}

/// Producers differ in the width that they give one attribute.
void read_attribute(pbf_reader message, Record& record) {
  std::string_view name;
  Attribute value;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case tag_and_type(1, length_delimited): name = take_text(message); break;
      case tag_and_type(3, fixed64): value.number = message.get_double(); break;
      case tag_and_type(5, fixed32): value.number = message.get_float(); break;
      case tag_and_type(7, varint):
      case tag_and_type(9, varint):
      case tag_and_type(11, varint):
      case tag_and_type(13, varint):
      case tag_and_type(27, varint): value.number = static_cast<double>(message.get_int64()); break;
      case tag_and_type(15, varint):
      case tag_and_type(17, varint): value.number = static_cast<double>(message.get_sint64()); break;
      case tag_and_type(19, fixed32):
      case tag_and_type(23, fixed32): value.number = message.get_fixed32(); break;
      case tag_and_type(21, fixed64):
      case tag_and_type(25, fixed64): value.number = static_cast<double>(message.get_sfixed64()); break;
      case tag_and_type(29, length_delimited): value.text = take_text(message); break;
      default: message.skip();
    }
  }
  record.attributes[name] = value;
}

Record read_node(pbf_reader message) {
  Record record;
  while (message.next()) {
    std::vector<std::uint64_t>& needs = message.tag() == 4 ? record.control : record.data;
    switch (message.tag_and_type()) {
      case tag_and_type(1, varint): record.id = message.get_uint64(); break;
      case tag_and_type(3, varint): record.type = message.get_uint64(); break;
      case tag_and_type(4, varint):
      case tag_and_type(5, varint): needs.push_back(message.get_uint64()); break;
      case tag_and_type(4, length_delimited):
      case tag_and_type(5, length_delimited):
        for (const std::uint64_t id : message.get_packed_uint64()) needs.push_back(id);
        break;
      case tag_and_type(7, varint): record.microseconds = message.get_uint64(); break;
      case tag_and_type(10, length_delimited): read_attribute(message.get_message(), record); break;
      default: message.skip();
    }
  }
  return record;
}

/// Chakra states its own version, and its converter states that of PyTorch's trace.
void check_version(pbf_reader message, const std::string& file) {
  Record metadata;
  std::string_view version;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case tag_and_type(1, length_delimited): version = take_text(message); break;
      case tag_and_type(2, length_delimited): read_attribute(message.get_message(), metadata); break;
      default: throw InputError(file + ": byte 0: does not start with the metadata of a Chakra trace");
    }
  }
  if (version.empty()) version = metadata.attributes["schema"].text;
  if (version.empty() || version == "0.0.4" || version.starts_with("1.0.") || version.starts_with("1.1.")) return;
  throw InputError(
      fmt::format("{}: byte 0: unknown version {}; those known are 0.0.4, 1.0 and 1.1", file, excerpt(version)));
}

std::vector<Record> read_records(const Source& source) {
  if (source.text.starts_with("\x1f\x8b")) throw InputError(source.name + ": byte 0: is compressed; unpack it first");
  std::vector<Record> records;
  const char* const end = source.text.data() + source.text.size();
  for (const char* next = source.text.data(); next != end;) {
    const std::size_t place = next - source.text.data();
    try {
      const std::uint64_t size = protozero::decode_varint(&next, end);
      if (size > static_cast<std::uint64_t>(end - next)) {
        throw InputError(
            fmt::format("{}: byte {}: a record of {} bytes starts here, but only {} follow; is the file "
                        "cut off?",
                        source.name, place, size, end - next));
      }
      const pbf_reader message(std::exchange(next, next + size), size);
      if (place == 0) {
        check_version(message, source.name);
      } else {
        records.push_back(read_node(message));
      }
    } catch (const protozero::exception& error) {
      throw InputError(fmt::format("{}: byte {}: not a record of a Chakra trace ({}); is the file cut off?",
                                   source.name, place, error.what()));
    }
  }
  if (records.empty())
    throw InputError(fmt::format("{}: byte {}: has no nodes; is the file cut off?", source.name, source.text.size()));
  return records;
}

/// Gives records their meaning. In a trace from PyTorch, a control dependency names the calling operator, and the
/// times of operators on the CPU hold those of their callees and overlap the kernels. So neither counts there.
class Interpreter {
 public:
  explicit Interpreter(const Source& source) : records_(read_records(source)), rank_{source.name, {}} {
    const auto any_has = [&](std::string_view name) {
      return std::ranges::any_of(records_, [&](const Record& record) { return record.attributes.contains(name); });
    };
    from_pytorch_ = any_has("rf_id");
    for (const Record& record : records_) {
      if (!places_.emplace(record.id, size32(places_)).second) rank_.refuse({record.id}, "another node has this id");
    }
    for (const Record& record : records_) rank_.nodes.push_back(node_of(record));
    if (any_has("num_ops") && std::ranges::all_of(records_, [](const Record& one) { return one.microseconds == 0; }))
      throw InputError(source.name + ": its compute nodes have counts of operations, but need durations");
    sort_nodes();
  }

  ChakraRank take() && { return std::move(rank_); }

 private:
  std::uint64_t whole(const Record& record, std::string_view name, std::optional<double> usual = std::nullopt) const {
    const std::optional<double> number = record.number(name) ? record.number(name) : usual;
    if (!number) rank_.refuse({record.id}, fmt::format("has no {}", name));
    if (!(*number >= 0 && *number <= 1e15)) rank_.refuse({record.id}, fmt::format("{} must be 0 to 10^15", name));
    return static_cast<std::uint64_t>(*number);
  }

  void read_collective(const Record& record, Node& node) const {
    using enum Collective;
    constexpr std::uint64_t barrier = 9;
    static const std::map<std::uint64_t, Collective> types{
        {0, all_reduce}, {1, reduce},         {2, all_gather},     {5, broadcast},
        {6, all_to_all}, {7, reduce_scatter}, {8, reduce_scatter}, {barrier, all_reduce}};
    const std::uint64_t type = whole(record, "comm_type");
    if (!types.contains(type))
      rank_.refuse(node, fmt::format("comm_type {} is not built; use 0 to 2, or 5 to 9", type));
    node.collective = types.at(type);
    node.size = {type == barrier ? 1 : static_cast<double>(whole(record, "comm_size"))};
    if (const auto name = record.attributes.find("pg_name"); name != record.attributes.end())
      node.group = name->second.text.empty() ? fmt::format("{}", name->second.number) : name->second.text;
  }

  Node node_of(const Record& record) const {
    enum Type : std::uint8_t { metadata = 1, send = 5, receive = 6, collective = 7 };
    Node node{record.id};
    if (record.type > collective) rank_.refuse(node, fmt::format("unknown type {}", record.type));
    if (record.microseconds > 1e12) rank_.refuse(node, "lasts over 10^6 s");
    const bool on_cpu = record.number("is_cpu_op").value_or(0) != 0;
    if (record.type < send || (on_cpu && (from_pytorch_ || !record.number("comm_size")))) {
      const bool counts = record.type > metadata && !(on_cpu && from_pytorch_);
      node.time = std::chrono::microseconds(counts ? record.microseconds : 0);
    } else if (record.type == collective) {
      node.kind = Node::Kind::collective;
      read_collective(record, node);
    } else {
      node.kind = record.type == send ? Node::Kind::send : Node::Kind::receive;
      node.size = {static_cast<double>(whole(record, "comm_size"))};
      node.peer = whole(record, record.type == send ? "comm_dst" : "comm_src");
      node.tag = whole(record, "comm_tag", 0);
    }
    for (const std::uint64_t id : record.data) {
      if (!places_.contains(id))
        rank_.refuse(node, fmt::format("needs node {}, which is absent; is the file cut off?", id));
      node.needs.push_back(places_.at(id));
    }
    for (const std::uint64_t id : record.control) {
      if (!from_pytorch_ && places_.contains(id)) node.needs.push_back(places_.at(id));
    }
    return node;
  }

  /// Every node that still lacks something needs another such node.
  [[noreturn]] void refuse_cycle(const std::vector<std::uint32_t>& lacking) const {
    constexpr std::size_t most_shown = 8;
    const auto lacks = [&](std::uint32_t node) { return lacking[node] > 0; };
    const auto next_of = [&](std::uint32_t node) { return *std::ranges::find_if(rank_.nodes[node].needs, lacks); };
    std::uint32_t first = 0;
    while (!lacks(first)) ++first;
    for (std::vector<bool> seen(lacking.size()); !seen[first]; first = next_of(first)) seen[first] = true;
    std::vector<std::uint64_t> ids{rank_.nodes[first].id};
    for (std::uint32_t node = first; ids.size() <= most_shown && (ids.size() == 1 || node != first);)
      ids.push_back(rank_.nodes[node = next_of(node)].id);
    rank_.refuse(rank_.nodes[first], fmt::format("is in a dependency cycle: {}{}", fmt::join(ids, " needs "),
                                                 ids.back() == ids.front() ? "" : ", and so on"));
  }

  void sort_nodes() {
    std::vector<Node>& nodes = rank_.nodes;
    std::vector<std::uint32_t> lacking;
    std::vector<std::pair<std::uint32_t, std::uint32_t>> pairs;
    std::priority_queue<std::uint32_t, std::vector<std::uint32_t>, std::greater<>> ready;
    for (std::uint32_t node = 0; node < nodes.size(); ++node) {
      for (const std::uint32_t need : nodes[node].needs) pairs.emplace_back(need, node);
      if (lacking.emplace_back(size32(nodes[node].needs)) == 0) ready.push(node);
    }
    const Lists followers(nodes.size(), pairs);
    std::vector<std::uint32_t> places(nodes.size());
    std::vector<Node> sorted;
    while (!ready.empty()) {
      const std::uint32_t node = ready.top();
      ready.pop();
      places[node] = size32(sorted);
      for (std::uint32_t& need : sorted.emplace_back(nodes[node]).needs) need = places[need];
      for (const std::uint32_t follower : followers[node]) {
        if (--lacking[follower] == 0) ready.push(follower);
      }
    }
    if (sorted.size() < nodes.size()) refuse_cycle(lacking);
    nodes = std::move(sorted);
  }

  std::vector<Record> records_;
  ChakraRank rank_;
  bool from_pytorch_ = false;
  std::unordered_map<std::uint64_t, std::uint32_t> places_;  // by id
};

}  // namespace

void ChakraRank::refuse(const Node& node, std::string_view cause) const {
  throw InputError(fmt::format("{}: node {}: {}", file, node.id, cause));
}

ChakraRank read_chakra_rank(const Source& source) { return Interpreter(source).take(); }

}  // namespace lightcone
