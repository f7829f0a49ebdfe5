// Defines copy-on-write lists, so that the replicas' copies of the estimate share all that they have not changed.

#pragma once

#include <algorithm>
#include <memory>
#include <numeric>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "lightcone/lists.hpp"

namespace lightcone {

/// Numbered lists that all copies of this object share. A copy that edits a list first makes its own version of it.
template <class T>
class SharedLists {
 public:
  explicit SharedLists(const Lists<T>& lists = {}) {
    Stored stored;
    stored.items.reserve(lists.items());
    for (std::uint32_t list = 0; list < lists.size(); ++list) {
      stored.items.insert(stored.items.end(), lists[list].begin(), lists[list].end());
      stored.starts.push_back(size32(stored.items));
    }
    shared_ = std::make_shared<const Stored>(std::move(stored));
  }

  /// Makes `count` lists from items, each with the number of its list in `places`. Items keep their order. They are
  /// sorted where they lie, as there may be too many to copy.
  SharedLists(std::size_t count, std::vector<std::uint32_t> places, std::vector<T> items) {
    std::vector<std::uint32_t> starts(count + 1);
    for (const std::uint32_t list : places) ++starts[list];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (std::uint32_t& place : std::views::reverse(places)) place = --starts[place];
    for (std::uint32_t index = 0; index < items.size(); ++index) {
      for (std::uint32_t place = places[index]; place != index; place = std::exchange(places[place], place))
        std::swap(items[index], items[place]);
    }
    shared_ = std::make_shared<const Stored>(Stored{std::move(starts), std::move(items)});
  }

  std::span<const T> operator[](std::size_t list) const {
    return places_.empty() || places_[list] == 0 ? unedited(list) : own_[places_[list] - 1];
  }
  std::span<const T> unedited(std::size_t list) const {
    return {shared_->items.data() + shared_->starts[list], shared_->items.data() + shared_->starts[list + 1]};
  }

  /// Returns the number of items in all lists together, before any edits.
  std::size_t shared_items() const { return shared_->items.size(); }

  /// Puts `items` in the place of `old`, which is a part of the list.
  void replace(std::size_t list, std::span<const T> old, std::span<const T> items) {
    const std::span<const T> all = (*this)[list];
    const std::ptrdiff_t offset = old.data() - all.data();
    const bool is_shared = places_.empty() || places_[list] == 0;
    std::vector<T>& own = own_version(list);
    if (is_shared) {
      own.reserve(all.size() + items.size());
      own.assign(all.begin(), all.end());
    }
    const auto common = static_cast<std::ptrdiff_t>(std::min(old.size(), items.size()));
    const auto rest = std::copy_n(items.begin(), common, own.begin() + offset);
    own.insert(own.erase(rest, rest + (std::ssize(old) - common)), items.begin() + common, items.end());
  }

  /// Does the same, but may leave a long list as it is until `finish_edits`, which then moves its items only once. The
  /// parts of one list must come in their order.
  void replace_soon(std::size_t list, std::span<const T> old, std::span<const T> items) {
    constexpr std::size_t long_list = 64;
    const std::span<const T> all = (*this)[list];
    if (all.size() < long_list || old.size() == items.size()) {
      replace(list, old, items);
      return;
    }
    edits_.push_back(
        {list, static_cast<std::size_t>(old.data() - all.data()), old.size(), new_items_.size(), items.size()});
    new_items_.insert(new_items_.end(), items.begin(), items.end());
  }

  void finish_edits() {
    std::ranges::stable_sort(edits_, {}, &Edit::list);
    for (auto edit = edits_.begin(); edit != edits_.end();) {
      const std::size_t list = edit->list;
      const std::span<const T> all = (*this)[list];
      std::vector<T> edited;
      const auto append = [&](std::span<const T> items) { edited.insert(edited.end(), items.begin(), items.end()); };
      const auto last = std::find_if(edit, edits_.end(), [&](const Edit& other) { return other.list != list; });
      edited.reserve(std::accumulate(
          edit, last, all.size(), [](std::size_t size, const Edit& one) { return size + one.count - one.old_count; }));
      std::size_t done = 0;
      for (; edit != last; ++edit) {
        append(all.subspan(done, edit->old_first - done));
        append(std::span(new_items_).subspan(edit->first, edit->count));
        done = edit->old_first + edit->old_count;
      }
      append(all.subspan(done));
      own_version(list) = std::move(edited);
    }
    edits_.clear();
    new_items_.clear();
  }

  /// Moves the edited lists into shared storage, so that copies need not copy them.
  void freeze() {
    Lists<T> lists;
    for (std::size_t list = 0; list < shared_->lists(); ++list) lists.push_back((*this)[list]);
    *this = SharedLists(lists);
  }

 private:
  /// The lists lie end to end.
  struct Stored {
    std::vector<std::uint32_t> starts{0};
    std::vector<T> items;

    std::size_t lists() const { return starts.size() - 1; }
  };

  /// An edit that waits. It puts some of `new_items_` in the place of some of a list's items.
  struct Edit {
    std::size_t list;
    std::size_t old_first;
    std::size_t old_count;
    std::size_t first;
    std::size_t count;
  };

  /// Returns this copy's own version of a list, which is empty if it is new.
  std::vector<T>& own_version(std::size_t list) {
    places_.resize(shared_->lists());
    if (places_[list] == 0) {
      own_.emplace_back();
      places_[list] = size32(own_);
    }
    return own_[places_[list] - 1];
  }

  std::shared_ptr<const Stored> shared_;
  /// This holds each edited list's place in `own_`, counted from 1, and 0 for the others. The first edit fills it.
  std::vector<std::uint32_t> places_;
  std::vector<std::vector<T>> own_;
  std::vector<Edit> edits_;
  std::vector<T> new_items_;
};

}  // namespace lightcone
