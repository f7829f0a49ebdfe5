#pragma once

#include <vector>

namespace lightcone {

/// A queue that, unlike a std::deque, takes no memory until it is used. A step has one for each channel.
template <class T>
class Fifo {
 public:
  bool empty() const { return items_.empty(); }
  std::size_t size() const { return items_.size() - first_; }
  T& operator[](std::size_t place) { return items_[first_ + place]; }
  const T& front() const { return items_[first_]; }

  void push_back(const T& item) { items_.push_back(item); }
  void pop_front() {
    if (2 * ++first_ < items_.size()) return;
    items_.erase(items_.begin(), items_.begin() + static_cast<std::ptrdiff_t>(first_));
    first_ = 0;
  }

 private:
  std::vector<T> items_;
  std::size_t first_ = 0;
};

}  // namespace lightcone
