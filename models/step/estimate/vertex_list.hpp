// Defines the vertices of the step's graph, and stores those of alike pipelines compactly.

#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "program/program.hpp"
#include "step/estimate/samples.hpp"

namespace lightcone {

/// A point in an actor's script at which it posts or waits. The actor gets there `compute` × its slowness + `fixed`
/// seconds after the vertex `after` of its pipeline. Vertex 0 is the start of the step, and a vertex depends only on
/// those with lower numbers.
struct StepVertex {
  enum class Kind : std::uint8_t {
    local,   // The vertex also waits for the vertex `other`, and then runs its operation, if it has one.
    awaits,  // The actor waits for the end of the collective `other`.
    arrives  // The actor posts the collective `other`.
  };
  static constexpr std::uint32_t no_operation = 0;

  Kind kind = Kind::local;
  /// These samples stand for the time at which the operation ran.
  SampleRange sample_range;
  std::uint32_t after = 0;
  std::uint32_t other = 0;
  ActorId actor;
  std::uint32_t operation = no_operation;
  float compute = 0;
  /// The actor spends these seconds on operations that no fault can slow.
  float fixed = 0;
  /// The operation took this many seconds in the healthy step. It is 0 if there is none.
  float duration = 0;
};

/// The vertices of one pipeline, which can be read only in order. Most pipelines have the same dependencies and differ
/// only in their times, so they share a `Shape`, and each keeps just the figures that are not zero.
class VertexList {
 public:
  class Iterator;

  /// Makes a list with no vertices. Its copies will share their shape as far as their vertices agree.
  VertexList() : shape_(std::make_shared<Shape>()) {}

  /// No list that shares a shape with this one may be in use on another thread.
  void push_back(const StepVertex& vertex);
  void shrink_to_fit();

  std::size_t size() const { return marks_.size(); }
  Iterator begin() const;
  Iterator end() const;

 private:
  /// What a vertex has in common with its like in other pipelines. Actors and operations count from the list's first.
  struct Outline {
    std::uint32_t after;
    std::uint32_t other;  // is 0 for a collective
    std::uint32_t actor;
    std::uint32_t operation;
    StepVertex::Kind kind;
    bool has_operation;

    friend auto operator<=>(const Outline&, const Outline&) = default;
  };

  struct Shape {
    std::vector<Outline> outlines;
    /// A list that has another outline at some place goes on in the shape that is noted here.
    std::map<std::pair<std::size_t, Outline>, std::shared_ptr<Shape>> branches;
  };

  /// Holds a vertex's samples, and says which of its times are stored.
  struct Mark {
    std::uint8_t first_sample : 3;
    std::uint8_t further_samples : 3;
    bool has_compute : 1;
    bool has_fixed : 1;
  };
  static_assert(samples <= 8);

  void follow(const Outline& outline);

  std::shared_ptr<Shape> shape_;
  std::vector<Mark> marks_;
  /// Each vertex has here, as far as it needs them: `compute`, `fixed`, `duration` and its collective.
  std::vector<std::uint32_t> words_;
  ActorId first_actor_;
  std::uint32_t first_operation_ = StepVertex::no_operation;
};

class VertexList::Iterator {
 public:
  // The standard library requires these names.
  // NOLINTBEGIN(readability-identifier-naming)
  using value_type = StepVertex;
  using difference_type = std::ptrdiff_t;
  // NOLINTEND(readability-identifier-naming)

  Iterator() = default;
  /// `place` must be 0, or else the list's size.
  Iterator(const VertexList& list, std::size_t place)
      : outline_(list.shape_->outlines.data() + place),
        mark_(list.marks_.data() + place),
        word_(list.words_.data()),
        first_actor_(list.first_actor_),
        first_operation_(list.first_operation_) {}

  StepVertex operator*() const {
    const std::uint32_t* word = word_;
    const auto time = [&](bool is_stored) { return is_stored ? std::bit_cast<float>(*word++) : 0.0F; };
    StepVertex vertex{outline_->kind,
                      {mark_->first_sample, static_cast<std::uint8_t>(mark_->further_samples + 1)},
                      outline_->after,
                      outline_->other,
                      first_actor_ + outline_->actor,
                      outline_->has_operation ? first_operation_ + outline_->operation : StepVertex::no_operation,
                      time(mark_->has_compute),
                      time(mark_->has_fixed),
                      time(outline_->has_operation)};
    if (vertex.kind != StepVertex::Kind::local) vertex.other = *word;
    return vertex;
  }

  Iterator& operator++() {
    word_ += int{mark_->has_compute} + int{mark_->has_fixed} + int{outline_->has_operation} +
             int{outline_->kind != StepVertex::Kind::local};
    ++outline_;
    ++mark_;
    return *this;
  }
  Iterator operator++(int) { return std::exchange(*this, ++Iterator(*this)); }

  friend bool operator==(const Iterator& one, const Iterator& other) { return one.mark_ == other.mark_; }

 private:
  const Outline* outline_ = nullptr;
  const Mark* mark_ = nullptr;
  const std::uint32_t* word_ = nullptr;
  ActorId first_actor_;
  std::uint32_t first_operation_ = 0;
};

inline VertexList::Iterator VertexList::begin() const { return {*this, 0}; }
inline VertexList::Iterator VertexList::end() const { return {*this, size()}; }

}  // namespace lightcone
