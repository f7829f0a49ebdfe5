// This file joins parts into runs, and lists them one by one again.

#include "reliability/part_list.hpp"

namespace lightcone {

void PartList::add(std::uint64_t key, std::uint32_t index) {
  ++size_;
  if (!runs_.empty()) {
    Run& run = runs_.back();
    if (run.count == 1) {
      run.key_stride = key - run.key;
      run.index_stride = index - run.index;
    }
    if (key == run.key + (run.count * run.key_stride) && index == run.index + (run.count * run.index_stride)) {
      ++run.count;
      return;
    }
  }
  runs_.push_back({key, 0, index, 0, 1});
}

PartList::Expanded PartList::expand() const {
  Expanded parts{std::vector<std::uint64_t>(size_), std::vector<std::uint32_t>(size_)};
  std::size_t place = 0;
  for (Run run : runs_) {
    for (const std::size_t end = place + run.count; place < end; ++place) {
      parts.keys[place] = run.key;
      parts.indices[place] = run.index;
      run.key += run.key_stride;
      run.index += run.index_stride;
    }
  }
  return parts;
}

}  // namespace lightcone
