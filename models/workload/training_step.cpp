#include "workload/training_step.hpp"

#include "collectives/ring.hpp"
#include "collectives/send.hpp"
#include "workload/compute_model.hpp"

namespace lightcone {
namespace {

using enum Instruction::Kind;

/// An actor's channels.
enum Slot : std::uint8_t { tensor, data, forward_out, forward_in, backward_out, backward_in, slots };

class StepBuilder {
 public:
  StepBuilder(const TrainingSpec& spec, const Fabric& fabric)
      : spec_(spec), fabric_(fabric), pipeline_(spec.pipeline()), replicas_(spec.dp / fabric.cluster().sites) {}

  Program build() && {
    for (std::uint32_t stage = 0; stage < spec_.pp; ++stage) scripts_.push_back(program_.add_script(script_of(stage)));
    for (std::uint32_t site = 0; site < fabric_.cluster().sites; ++site) {
      first_gpu_ = {site * fabric_.cluster().gpus_per_site()};
      std::vector<ChannelId> data_channels;
      for (std::uint32_t stage = 0; replicas_ > 1 && stage < spec_.pp; ++stage) {
        data_channels.push_back(add_data_channel(stage));
      }
      for (std::uint32_t replica = 0; replica < replicas_; ++replica) add_pipeline(replica, data_channels);
    }
    return std::move(program_);
  }

 private:
  IdRange<GpuId> gpus_of(std::uint32_t replica, std::uint32_t stage) const {
    const std::uint32_t group = spec_.stages_outermost ? (stage * replicas_) + replica : (replica * spec_.pp) + stage;
    return {first_gpu_ + group * spec_.tp, spec_.tp};
  }

  static std::uint32_t tensor_operation(const Pass& pass) { return (2 * pass.chunk) + (pass.forward ? 0 : 1); }

  Script script_of(std::uint32_t stage) const {
    const GpuModel& gpu = fabric_.cluster().gpu;
    Script script;
    for (const Pass& pass : pipeline_.passes_of(stage)) {
      const std::uint32_t place = pipeline_.virtual_stage(stage, pass.chunk);
      const bool first = place == 0;
      const bool last = place + 1 == pipeline_.virtual_stages();
      if (pass.forward ? !first : !last)
        script.push_back({wait, bubble_account, pass.forward ? forward_in : backward_in});
      script.push_back({.kind = compute, .account = compute_account, .time = pass_time(spec_, gpu, stage, pass)});
      if (spec_.tp > 1) script.push_back({call, tensor_account, tensor, tensor_operation(pass)});
      if (pass.forward ? !last : !first)
        script.push_back({post, bubble_account, pass.forward ? forward_out : backward_out});
    }
    if (replicas_ > 1) script.push_back({call, data_account, data, 0});
    script.push_back(
        {.kind = compute, .account = optimizer_account, .time = optimizer_time(spec_, gpu, stage, replicas_)});
    if (replicas_ > 1 && spec_.shards_optimizer) script.push_back({call, data_account, data, 1});
    return script;
  }

  /// Each layer all-reduces twice in each pass, and twice more when it is recomputed. Sequence parallelism splits
  /// each into a reduce-scatter and an all-gather, which move the same bytes.
  ChannelId add_tensor_channel(std::uint32_t replica, std::uint32_t stage) {
    Group group;
    for (const GpuId gpu : gpus_of(replica, stage)) group.push_back(gpu);
    const Ring ring(fabric_, {&group, 1});
    std::vector<Schedule> operations;
    for (std::uint32_t chunk = 0; chunk < pipeline_.chunks; ++chunk) {
      for (const std::uint32_t each : {2, spec_.recompute == Recompute::full ? 4 : 2}) {
        operations.push_back(
            ring.schedule(Collective::all_reduce, spec_.activation_size(), each * spec_.layers_of(stage, chunk)));
      }
    }
    return program_.add_channel({ring.pattern()}, std::move(operations));
  }

  ChannelId add_data_channel(std::uint32_t stage) {
    std::vector<Group> groups(spec_.tp);
    for (std::uint32_t replica = 0; replica < replicas_; ++replica) {
      for (std::uint32_t rank = 0; rank < spec_.tp; ++rank) groups[rank].push_back(gpus_of(replica, stage)[rank]);
    }
    const Ring ring(fabric_, groups);
    const Bytes size = value_size * spec_.parameters_of(stage);
    if (!spec_.shards_optimizer)
      return program_.add_channel({ring.pattern()}, {ring.schedule(Collective::all_reduce, size)});
    return program_.add_channel({ring.pattern()}, {ring.schedule(Collective::reduce_scatter, size),
                                                   ring.schedule(Collective::all_gather, size)});
  }

  void add_pipeline(std::uint32_t replica, const std::vector<ChannelId>& data_channels) {
    std::vector channels(spec_.pp, std::vector<ChannelId>(slots));
    const auto connect = [&](std::uint32_t from, Slot out, std::uint32_t to, Slot in) {
      channels[from][out] = channels[to][in] = add_send_channel(
          program_, fabric_, gpus_of(replica, from), gpus_of(replica, to).first, spec_.activation_size() / spec_.tp);
    };
    for (std::uint32_t stage = 0; stage < spec_.pp; ++stage) {
      if (spec_.tp > 1) channels[stage][tensor] = add_tensor_channel(replica, stage);
      if (replicas_ > 1) channels[stage][data] = data_channels[stage];
      const std::uint32_t next = (stage + 1) % spec_.pp;
      if (next == 0 && pipeline_.chunks == 1) continue;
      connect(stage, forward_out, next, forward_in);
      connect(next, backward_out, stage, backward_in);
    }
    for (std::uint32_t stage = 0; stage < spec_.pp; ++stage) {
      program_.add_actor({scripts_[stage], gpus_of(replica, stage), std::move(channels[stage])});
    }
  }

  const TrainingSpec& spec_;
  const Fabric& fabric_;
  Pipeline pipeline_;
  std::uint32_t replicas_;  // in each site
  Program program_;
  std::vector<ScriptId> scripts_;  // of each stage
  GpuId first_gpu_;                // of the site in hand
};

}  // namespace

Program training_step(const TrainingSpec& spec, const Fabric& fabric) { return StepBuilder(spec, fabric).build(); }

}  // namespace lightcone
