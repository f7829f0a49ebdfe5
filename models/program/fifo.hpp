// A first-in, first-out queue that seldom allocates.

#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace lightcone {

/// The queue holds its first item in place. A step has some for each channel, and most never hold two items.
template <class T>
class Fifo {
 public:
  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }
  T& operator[](std::size_t place) { return place == 0 ? front_ : (*rest_)[second_ + place - 1]; }
  const T& front() const { return front_; }

  void push_back(const T& item) {
    if (size_++ == 0) {
      front_ = item;
      return;
    }
    if (!rest_) rest_ = std::make_unique<std::vector<T>>();
    rest_->push_back(item);
  }

  void pop_front() {
    if (--size_ == 0) return;
    front_ = (*rest_)[second_++];
    if (2 * std::size_t{second_} < rest_->size()) return;
    rest_->erase(rest_->begin(), rest_->begin() + second_);
    second_ = 0;
  }

 private:
  T front_{};
  std::uint32_t size_ = 0;
  /// The second item is at this index of `rest_`.
  std::uint32_t second_ = 0;
  std::unique_ptr<std::vector<T>> rest_;
};

}  // namespace lightcone
