#include "workload/import/profile_events.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "fabric/cluster.hpp"
#include "lightcone/error.hpp"
#include "lightcone/id.hpp"
#include "lightcone/text.hpp"

namespace lightcone {
namespace {

using Json = nlohmann::json;
using Span = ProfileEvents::Span;

/// The keys that are read: those of an event, those of its `args`, and those of `distributedInfo`.
enum Field : std::uint8_t {
  phase,
  category,
  name,
  start,
  duration,
  process,
  thread,
  correlation,
  external_id,
  device,
  stream,
  collective,
  inputs,
  outputs,
  type,
  group,
  description,
  ranks,
  group_size,
  source,
  destination,
  rank,
  world_size,
  no_field,
};
constexpr std::array<std::string_view, no_field> field_names{"ph",
                                                             "cat",
                                                             "name",
                                                             "ts",
                                                             "dur",
                                                             "pid",
                                                             "tid",
                                                             "correlation",
                                                             "External id",
                                                             "device",
                                                             "stream",
                                                             "Collective name",
                                                             "In msg nelems",
                                                             "Out msg nelems",
                                                             "dtype",
                                                             "Process Group Name",
                                                             "Process Group Description",
                                                             "Process Group Ranks",
                                                             "Group size",
                                                             "Src Rank",
                                                             "Dst Rank",
                                                             "rank",
                                                             "world_size"};

Field field_among(Field first, Field last, std::string_view key) {
  const auto* const end = field_names.begin() + last + 1;
  const auto* const found = std::find(field_names.begin() + first, end, key);
  return found == end ? no_field : static_cast<Field>(found - field_names.begin());
}

bool holds(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

/// The fields of the object that is being read. Its texts keep their memory from one event to the next.
class Fields {
 public:
  void clear() { is_number_ = is_text_ = {}; }
  void set(Field field, double number) {
    numbers_.at(field) = number;
    is_number_.at(field) = true;
  }
  void set(Field field, const std::string& text) {
    texts_.at(field) = text;
    is_text_.at(field) = true;
  }

  /// Some versions write numbers as texts.
  std::optional<double> number(Field field) const {
    return is_number_.at(field) ? numbers_.at(field) : real_number(text(field));
  }
  std::uint64_t id(Field field) const {
    const double value = std::abs(number(field).value_or(0));
    return value < 0x1p63 ? static_cast<std::uint64_t>(value) : 0;
  }
  std::string_view text(Field field) const { return is_text_.at(field) ? texts_.at(field) : std::string_view(); }

 private:
  std::array<double, no_field> numbers_{};
  std::array<std::string, no_field> texts_;
  std::array<bool, no_field> is_number_{};
  std::array<bool, no_field> is_text_{};
};

/// Sorts the events into the lists of a profile.
class Collector {
 public:
  explicit Collector(const std::string& file) : profile_{file} {}

  void add_event(const Fields& event) {
    ++count_;
    if (event.text(phase) != "X") return;
    // The names with capitals are those of PyTorch 1.
    const std::string_view kind = event.text(category);
    if (kind == "kernel" || kind == "Kernel") {
      add_gpu_event(event, communicates(event));
    } else if (kind == "gpu_memcpy" || kind == "gpu_memset" || kind == "Memcpy" || kind == "Memset") {
      add_gpu_event(event, false);
    } else if (kind == "cuda_runtime" || kind == "cuda_driver" || kind == "Runtime") {
      add_runtime_call(event);
    } else if (kind == "cpu_op" || kind == "user_annotation" || kind == "Operator") {
      add_operator(event);
    }
  }

  void add_ranks(const Fields& info) {
    if (!info.number(rank) || !info.number(world_size)) return;
    if (*info.number(rank) < 0 || info.id(rank) >= info.id(world_size) || info.id(world_size) > most_gpus)
      throw InputError(profile_.file + ": distributedInfo must have a rank below its world_size");
    profile_.rank = info.id(rank);
    profile_.world_size = info.id(world_size);
  }

  ProfileEvents take() && {
    if (profile_.gpu_events.empty())
      throw InputError(profile_.file +
                       ": has no kernels; record it with ProfilerActivity.CPU and ProfilerActivity.CUDA");
    const auto sort = [](auto& list) { std::ranges::stable_sort(list, {}, [](const Span& one) { return one.start; }); };
    sort(profile_.launches);
    sort(profile_.group_calls);
    sort(profile_.steps);
    for (auto* list : {&profile_.group_waits, &profile_.stream_waits, &profile_.host_waits, &profile_.optimizer_steps})
      sort(*list);
    return std::move(profile_);
  }

 private:
  [[noreturn]] void refuse(std::string_view cause) const {
    throw InputError(fmt::format("{}: event {}: {}", profile_.file, count_, cause));
  }

  Span span_of(const Fields& event) const {
    const double first = event.number(start).value_or(-1);
    const double length = event.number(duration).value_or(-1);
    if (first < 0 || first > 1e17 || length < 0 || length > 1e12) refuse("needs a ts and a dur, in microseconds");
    return {first, first + length};
  }

  /// Refuses a kernel that uses the fabric without NCCL, since no profile says what it sent.
  bool communicates(const Fields& event) const {
    const std::string_view function = event.text(name).substr(0, event.text(name).find_first_of("<("));
    if (holds(function, "internode") || holds(function, "nvshmem") || holds(function, "hybrid_ep"))
      refuse(fmt::format("{} uses the fabric without NCCL, and no profile has its sizes; use job.model",
                         excerpt(function)));
    return holds(function, "nccl") || holds(function, "rccl") || holds(function, "msccl");
  }

  std::uint32_t add_message(const Fields& event) {
    if (event.text(collective).empty()) return ProfileEvents::no_message;
    const double sent = event.number(inputs).value_or(-1);
    // A rank of an uneven all-to-all is busy for the larger of what it sends and what it receives.
    const bool is_all_to_all = holds(event.text(collective), "to_all") || holds(event.text(collective), "toall");
    const double elements =
        sent == 0 || (is_all_to_all && sent > 0) ? std::max(sent, event.number(outputs).value_or(0)) : sent;
    const std::optional<double> number = event.number(group);
    profile_.messages.push_back({std::string(event.text(collective)), std::string(event.text(type)),
                                 number ? fmt::format("{}", *number) : std::string(event.text(group)),
                                 std::string(event.text(description)), std::string(event.text(ranks)), elements,
                                 event.number(group_size).value_or(0),
                                 event.number(event.number(source) ? source : destination)});
    if (!event.text(group).empty()) profile_.messages.back().group = event.text(group);
    return size32(profile_.messages) - 1;
  }

  void add_gpu_event(const Fields& event, bool is_communication) {
    profile_.gpu_events.push_back({span_of(event), event.id(correlation), event.id(external_id),
                                   static_cast<std::uint32_t>(event.id(event.number(device) ? device : process)),
                                   static_cast<std::uint32_t>(event.id(event.number(stream) ? stream : thread)),
                                   is_communication ? add_message(event) : ProfileEvents::no_message,
                                   is_communication});
  }

  void add_runtime_call(const Fields& event) {
    const std::string_view call = event.text(name);
    if (holds(call, "Launch") || holds(call, "Memcpy") || holds(call, "Memset")) {
      profile_.launches.push_back({span_of(event), event.id(correlation), event.id(thread)});
    } else if (holds(call, "StreamWaitEvent")) {
      profile_.stream_waits.push_back(span_of(event));
    } else if (holds(call, "Synchronize")) {
      profile_.host_waits.push_back(span_of(event));
    }
  }

  void add_operator(const Fields& event) {
    constexpr std::string_view step = "ProfilerStep#";
    const std::string_view call = event.text(name);
    if (call.starts_with(step)) {
      profile_.steps.push_back({span_of(event), whole_number(call.substr(step.size())).value_or(0)});
    } else if (call.starts_with("Optimizer.step")) {
      profile_.optimizer_steps.push_back(span_of(event));
    } else if (event.text(collective) == "wait") {
      profile_.group_waits.push_back(span_of(event));
    } else if (call == "record_param_comms" && !event.text(collective).empty()) {
      profile_.group_calls.push_back({span_of(event), event.id(thread), add_message(event)});
    }
  }

  ProfileEvents profile_;
  std::size_t count_ = 0;
};

/// Follows the parser through the file, and hands each event to a collector. Its methods are those of nlohmann's SAX
/// interface.
class Listener {
 public:
  Listener(const std::string& file, Collector& collector) : file_(file), collector_(collector) {}

  bool has_events() const { return has_events_; }

  bool key(const std::string& text) {
    if (depth_ == 1)
      section_ = text == "traceEvents" ? Section::events : text == "distributedInfo" ? Section::ranks : Section::other;
    if (depth_ == event_depth) in_arguments_ = text == "args";
    field_ = field_of(text);
    return true;
  }

  bool start_object(std::size_t /*size*/) {
    enter();
    if (is_at_record()) fields_.clear();
    return true;
  }
  bool end_object() {
    if (is_at_record()) section_ == Section::events ? collector_.add_event(fields_) : collector_.add_ranks(fields_);
    return end_array();
  }
  bool start_array(std::size_t /*size*/) {
    has_events_ |= depth_ == 1 && section_ == Section::events;
    return enter();
  }
  bool end_array() {
    --depth_;
    field_ = no_field;
    return true;
  }

  bool string(const std::string& text) { return take(text); }
  bool number_integer(Json::number_integer_t number) { return take(static_cast<double>(number)); }
  bool number_unsigned(Json::number_unsigned_t number) { return take(static_cast<double>(number)); }
  bool number_float(double number, const std::string& /*text*/) { return take(number); }
  static bool null() { return true; }
  static bool boolean(bool /*value*/) { return true; }
  static bool binary(const Json::binary_t& /*value*/) { return true; }

  bool parse_error(std::size_t place, const std::string& /*token*/, const Json::exception& error) const {
    const std::string_view message = error.what();
    if (has_events_ && (holds(message, "end of input") || holds(message, "missing closing quote")))
      throw InputError(fmt::format("{}: byte {}: the profile ends early; is the file cut off?", file_, place));
    throw InputError(fmt::format("{}: byte {}: not JSON, as a profile of PyTorch is: {}", file_, place,
                                 message.substr(0, message.find("; last read")).substr(message.find("] ") + 2)));
  }

 private:
  enum class Section : std::uint8_t { other, events, ranks };
  static constexpr std::size_t ranks_depth = 2;
  static constexpr std::size_t event_depth = 3;

  bool is_at_record() const {
    return section_ != Section::other && depth_ == (section_ == Section::events ? event_depth : ranks_depth);
  }

  Field field_of(std::string_view text) const {
    if (section_ == Section::ranks) return depth_ == ranks_depth ? field_among(rank, world_size, text) : no_field;
    if (section_ != Section::events) return no_field;
    if (depth_ == event_depth) return field_among(phase, thread, text);
    return depth_ == event_depth + 1 && in_arguments_ ? field_among(correlation, destination, text) : no_field;
  }

  bool enter() {
    ++depth_;
    field_ = no_field;
    return true;
  }

  template <class Scalar>
  bool take(const Scalar& value) {
    if (field_ != no_field) fields_.set(field_, value);
    return true;
  }

  const std::string& file_;
  Collector& collector_;
  std::size_t depth_ = 0;
  Section section_ = Section::other;
  bool in_arguments_ = false;
  bool has_events_ = false;
  Field field_ = no_field;
  Fields fields_;
};

}  // namespace

ProfileEvents read_profile_events(std::istream& stream, const std::string& file) {
  Collector collector(file);
  Listener listener(file, collector);
  Json::sax_parse(stream, &listener);
  if (!listener.has_events())
    throw InputError(file + ": is JSON, but has no traceEvents; give a file of torch.profiler's export_chrome_trace");
  return std::move(collector).take();
}

}  // namespace lightcone
