// Lays values out as bytes, so that they can lie in memory that ranks share.

#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "lightcone/host_memory.hpp"
#include "lightcone/lists.hpp"
#include "lightcone/team.hpp"

namespace lightcone {

/// A struct that is not plain can be packed if it has a function `fields_of`, which ties its fields. This concept lets
/// one such function serve for packing and unpacking.
template <class T, class Struct>
concept MaybeConst = std::same_as<std::remove_const_t<T>, Struct>;

/// A view of `Lists` that have been packed.
template <Plain T>
struct ListsView {
  std::span<const std::uint32_t> starts;
  std::span<const T> items;

  std::span<const T> operator[](std::size_t list) const {
    return items.subspan(starts[list], starts[list + 1] - starts[list]);
  }
};

class Packer {
 public:
  template <class... T>
  void add(const T&... values) {
    (put(values), ...);
  }
  std::vector<std::byte> take() && { return std::move(bytes_); }

 private:
  template <class T>
  void put(const T& value) {
    if constexpr (Plain<T>) {
      append(std::span(&value, 1));
    } else {
      put_parts(value);
    }
  }

  template <class T>
  void put_parts(const T& value) {
    std::apply([&](const auto&... fields) { add(fields...); }, fields_of(value));
  }
  void put_parts(const std::string& text) { put_array(std::span(text)); }
  template <class T>
  void put_parts(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  template <class T>
  void put_parts(const std::vector<T>& values) {
    if constexpr (Plain<T>) {
      put_array(std::span(values));
    } else {
      put(values.size());
      for (const T& value : values) put(value);
    }
  }
  template <class T>
  void put_parts(const std::map<std::string, T>& values) {
    put(values.size());
    for (const auto& [key, value] : values) add(key, value);
  }
  template <class T>
  void put_parts(const Lists<T>& lists) {
    std::vector<std::uint32_t> starts{0};
    for (std::uint32_t list = 0; list < lists.size(); ++list) starts.push_back(starts.back() + size32(lists[list]));
    put(starts);
    put_array(std::span(lists.size() > 0 ? lists[0].data() : nullptr, lists.items()));
  }

  template <class T>
  void put_array(std::span<const T> values) {
    put(values.size());
    bytes_.resize((bytes_.size() + alignof(T) - 1) / alignof(T) * alignof(T));
    append(values);
  }
  template <class T>
  void append(std::span<const T> values) {
    bytes_.insert(bytes_.end(), std::as_bytes(values).begin(), std::as_bytes(values).end());
  }

  std::vector<std::byte> bytes_;
};

/// Reads values in the order in which a `Packer` added them. A vector of plain values may be read as a span, and
/// `Lists` must be read as a `ListsView`. Those point into the block.
class Unpacker {
 public:
  explicit Unpacker(HostBlock block) : block_(std::move(block)) {}

  const HostBlock& block() const { return block_; }

  template <class... T>
  void read(T&... values) {
    (get(values), ...);
  }
  template <class T>
  T next() {
    T value{};
    get(value);
    return value;
  }

 private:
  template <class T>
  void get(T& value) {
    if constexpr (Plain<T>) {
      std::memcpy(&value, block_.bytes.data() + std::exchange(place_, place_ + sizeof value), sizeof value);
    } else {
      get_parts(value);
    }
  }
  template <class T>
  void get(std::span<const T>& values) {
    const auto count = next<std::size_t>();
    place_ = (place_ + alignof(T) - 1) / alignof(T) * alignof(T);
    values = {reinterpret_cast<const T*>(block_.bytes.data() + place_), count};
    place_ += values.size_bytes();
  }
  template <class T>
  void get(ListsView<T>& lists) {
    read(lists.starts, lists.items);
  }

  template <class T>
  void get_parts(T& value) {
    std::apply([&](auto&... fields) { read(fields...); }, fields_of(value));
  }
  void get_parts(std::string& text) {
    const auto letters = next<std::span<const char>>();
    text.assign(letters.begin(), letters.end());
  }
  template <class T>
  void get_parts(std::optional<T>& value) {
    value = next<bool>() ? std::optional(next<T>()) : std::nullopt;
  }
  template <class T>
  void get_parts(std::vector<T>& values) {
    if constexpr (Plain<T>) {
      const auto all = next<std::span<const T>>();
      values.assign(all.begin(), all.end());
    } else {
      values.resize(next<std::size_t>());
      for (T& value : values) get(value);
    }
  }
  template <class T>
  void get_parts(std::map<std::string, T>& values) {
    for (auto left = next<std::size_t>(); left > 0; --left) get(values[next<std::string>()]);
  }

  HostBlock block_;
  std::size_t place_ = 0;
};

/// Returns the bytes of some values.
template <class... T>
std::vector<std::byte> packed(const T&... values) {
  Packer packer;
  packer.add(values...);
  return std::move(packer).take();
}

}  // namespace lightcone
