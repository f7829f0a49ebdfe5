#pragma once

#include "fabric/cluster.hpp"
#include "workload/training_spec.hpp"

namespace lightcone {

/// What some part of a model takes on one GPU, for one micro-batch.
struct Work {
  Seconds forward{};
  Seconds backward{};  // the gradients of its inputs
  Seconds weights{};   // and of its weights

  friend Work operator+(const Work& a, const Work& b) {
    return {a.forward + b.forward, a.backward + b.backward, a.weights + b.weights};
  }
  friend Work operator*(const Work& a, double times) {
    return {a.forward * times, a.backward * times, a.weights * times};
  }
  void operator+=(const Work& other) { *this = *this + other; }
};

/// The FLOPs a second of a GPU's matrix units at a precision, by its vendor. Zero if it lacks that precision.
double peak_flops(const GpuModel& gpu, Precision precision);

/// Of attention and the output layer, which never run in fp8.
inline Precision wide(Precision precision) { return precision == Precision::fp8 ? Precision::bf16 : precision; }

/// The times of a framework's kernels on a GPU, from their shapes. With a given `compute_efficiency` every FLOP runs at
/// that share of the peak, and nothing else takes time.
class Kernels {
 public:
  Kernels(const TrainingSpec& spec, const GpuModel& gpu) : spec_(spec), gpu_(gpu) {}

  /// `count` kernels that are bound by memory, and together read and write `traffic` at the least.
  Seconds stream(Bytes traffic, double count = 1) const;

  /// `count` kernels each way, which read and write so many values.
  Work elementwise(double forward_values, double backward_values, double count = 1) const;

  /// `count` matrices of one shape, each applied to its own `tokens`, in one kernel.
  Work linear(double tokens, double inputs, double outputs, Precision precision, double count = 1) const;

  /// Scores, softmax and weighted values of one layer.
  Work attention() const;

 private:
  /// `count` products of an m × k and a k × n matrix.
  struct Product {
    double m;
    double n;
    double k;
    double count;
  };

  Seconds matmul(const Product& product, Precision precision, Bytes result_size) const;
  Work unfused_attention() const;

  const TrainingSpec& spec_;
  const GpuModel& gpu_;
};

}  // namespace lightcone
