// Adds vertices to a pipeline's list, and finds the shape that it can share.

#include "step/estimate/vertex_list.hpp"

namespace lightcone {
namespace {

/// All pipelines grow at the same time, so room that doubles would add much to the peak of memory.
template <class T>
void append(std::vector<T>& values, T value) {
  if (values.size() == values.capacity()) values.reserve(values.size() + (values.size() / 4) + 16);
  values.push_back(value);
}

}  // namespace

/// The first vertex is the start of the step, and has no actor of its own, so actors count from the second's.
void VertexList::push_back(const StepVertex& vertex) {
  const bool is_local = vertex.kind == StepVertex::Kind::local;
  const bool has_operation = vertex.operation != StepVertex::no_operation;
  if (size() == 1) first_actor_ = vertex.actor;
  if (first_operation_ == StepVertex::no_operation) first_operation_ = vertex.operation;
  follow({vertex.after, is_local ? vertex.other : 0, vertex.actor - first_actor_,
          has_operation ? vertex.operation - first_operation_ : 0, vertex.kind, has_operation});

  const Mark mark{vertex.sample_range.first, static_cast<std::uint8_t>(vertex.sample_range.count - 1),
                  vertex.compute != 0, vertex.fixed != 0};
  append(marks_, mark);
  if (mark.has_compute) append(words_, std::bit_cast<std::uint32_t>(vertex.compute));
  if (mark.has_fixed) append(words_, std::bit_cast<std::uint32_t>(vertex.fixed));
  if (has_operation) append(words_, std::bit_cast<std::uint32_t>(vertex.duration));
  if (!is_local) append(words_, vertex.other);
}

void VertexList::shrink_to_fit() {
  marks_.shrink_to_fit();
  words_.shrink_to_fit();
}

/// Makes sure that the list's shape has `outline` at the next place.
void VertexList::follow(const Outline& outline) {
  const std::vector<Outline>& outlines = shape_->outlines;
  if (size() < outlines.size() && outlines[size()] != outline) {
    std::shared_ptr<Shape>& branch = shape_->branches[{size(), outline}];
    if (!branch) branch = std::make_shared<Shape>(Shape{{outlines.begin(), outlines.begin() + std::ssize(marks_)}, {}});
    shape_ = std::shared_ptr(branch);
  }
  if (size() == shape_->outlines.size()) shape_->outlines.push_back(outline);
}

}  // namespace lightcone
