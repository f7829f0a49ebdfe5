// A value that is made only if someone asks for it.

#pragma once

#include <atomic>
#include <memory>
#include <mutex>

namespace lightcone {

/// Several threads may ask for the value at once. A copy shares the value if it has been made already.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy& other) noexcept { *this = other; }
  Lazy& operator=(const Lazy& other) noexcept {
    if (&other == this) return *this;
    const T* const made = other.made_.load(std::memory_order_acquire);
    value_ = made != nullptr ? other.value_ : nullptr;
    made_ = made;
    return *this;
  }
  ~Lazy() = default;

  /// Returns the value, which the first caller's `make()` gives.
  template <class Make>
  const T& get(const Make& make) const {
    const T* const made = made_.load(std::memory_order_acquire);
    return made != nullptr ? *made : make_once(make);
  }

  void forget() {
    made_.store(nullptr, std::memory_order_relaxed);
    value_.reset();
  }

 private:
  template <class Make>
  [[gnu::noinline]] const T& make_once(const Make& make) const {
    const std::scoped_lock lock(mutex_);
    if (!value_) value_ = std::make_shared<const T>(make());
    made_.store(value_.get(), std::memory_order_release);
    return *value_;
  }

  mutable std::atomic<const T*> made_ = nullptr;
  mutable std::shared_ptr<const T> value_;
  mutable std::mutex mutex_;
};

}  // namespace lightcone
