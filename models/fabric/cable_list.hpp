#pragma once

#include <compare>
#include <cstddef>
#include <iterator>

#include "fabric/hardware.hpp"

namespace lightcone {

class NetworkWiring;

/// The cables of one NIC, switch or transceiver. It works like a span, but finds each id when it is asked for.
class CableList {
 public:
  class Iterator;

  CableList() = default;
  /// Makes a list of `size` ids that are `stride` apart.
  CableList(CableId first, std::uint32_t stride, std::uint32_t size) : first_(first), stride_(stride), size_(size) {}
  /// Makes a list of the cables of one `holder` of a wiring, in the network whose cables begin at `first`. If there are
  /// more, they are the same holder's in further networks, which are `stride` cables apart.
  CableList(const NetworkWiring& wiring, End holder, CableId first, std::uint32_t stride, std::uint32_t size)
      : wiring_(&wiring), holder_(holder), first_(first), stride_(stride), size_(size) {}

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  CableId operator[](std::size_t index) const {
    const std::uint32_t place = skipped_ + static_cast<std::uint32_t>(index);
    return wiring_ == nullptr ? first_ + (place * stride_) : wired(place);
  }
  CableId front() const { return (*this)[0]; }
  Iterator begin() const;
  Iterator end() const;

  CableList subspan(std::uint32_t offset, std::uint32_t count) const {
    CableList part = *this;
    part.skipped_ += offset;
    part.size_ = count;
    return part;
  }

 private:
  CableId wired(std::uint32_t place) const;

  const NetworkWiring* wiring_ = nullptr;
  End holder_{};
  CableId first_;
  std::uint32_t stride_ = 0;
  std::uint32_t skipped_ = 0;
  std::uint32_t size_ = 0;
};

/// It has its own copy of the list, so it stays valid as long as the fabric.
class CableList::Iterator {
 public:
  // The standard library requires these names.
  // NOLINTBEGIN(readability-identifier-naming)
  using iterator_category = std::random_access_iterator_tag;
  using value_type = CableId;
  using difference_type = std::ptrdiff_t;
  using pointer = void;
  using reference = CableId;
  // NOLINTEND(readability-identifier-naming)

  Iterator() = default;
  Iterator(const CableList& list, difference_type index) : list_(list), index_(index) {}

  CableId operator*() const { return (*this)[0]; }
  CableId operator[](difference_type offset) const { return list_[static_cast<std::size_t>(index_ + offset)]; }

  Iterator& operator+=(difference_type offset) {
    index_ += offset;
    return *this;
  }
  Iterator& operator-=(difference_type offset) { return *this += -offset; }
  Iterator& operator++() { return *this += 1; }
  Iterator& operator--() { return *this -= 1; }
  Iterator operator++(int) { return {list_, index_++}; }
  Iterator operator--(int) { return {list_, index_--}; }

  friend Iterator operator+(Iterator start, difference_type offset) { return start += offset; }
  friend Iterator operator+(difference_type offset, Iterator start) { return start += offset; }
  friend Iterator operator-(Iterator start, difference_type offset) { return start -= offset; }
  friend difference_type operator-(const Iterator& one, const Iterator& other) { return one.index_ - other.index_; }
  friend bool operator==(const Iterator& one, const Iterator& other) { return one.index_ == other.index_; }
  friend auto operator<=>(const Iterator& one, const Iterator& other) { return one.index_ <=> other.index_; }

 private:
  CableList list_;
  difference_type index_ = 0;
};

inline CableList::Iterator CableList::begin() const { return {*this, 0}; }
inline CableList::Iterator CableList::end() const { return {*this, size_}; }

}  // namespace lightcone
