#pragma once

#include "lightcone/settings.hpp"

namespace lightcone {

/// How good a training framework's kernels are, and what it overlaps.
struct Framework {
  Seconds launch;            // of one kernel
  double memory_traffic;     // the time of its elementwise kernels, over that of their least traffic at the full rate
  double attention_speed;    // of its attention, against the best kernel for the GPU
  bool fused_attention;      // the scores never reach memory
  bool fused_accumulation;   // a matrix product adds its gradient to the others itself
  bool merges_token_copies;  // a token crosses the fabric once for all its experts in one scale-up domain
  double tensor_overlap;     // the share of tensor-parallel traffic that runs beside compute
  bool overlaps_context;     // keys and values travel during attention
  bool overlaps_sends;       // a stage goes on while it sends
  bool overlaps_gradients;   // buckets are reduced during the backward pass, and weights gathered during the forward
  bool bucket_per_layer;
};

/// From a catalogue name, or a table.
Framework read_framework(const Value& framework);

}  // namespace lightcone
