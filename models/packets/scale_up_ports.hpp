#pragma once

#include "packets/stage.hpp"

namespace lightcone::packet {

/// Scale-up has no packets. Each of its links is shared evenly among the transfers that use it, whatever the others do.
/// It runs in the conductor's process.
class ScaleUpPorts {
 public:
  explicit ScaleUpPorts(const Stage& stage);

  void begin_epoch(Context& context, const Health& health);

  /// A phase of a channel puts `span.share` transfers of `bytes` each on a link.
  void enter(Context& context, const LinkSpan& span, Bytes bytes, ChannelId channel, std::uint8_t account);

  /// The channels that are now done with the link.
  std::vector<ChannelId> handle(Context& context, const message::ScaleUpDue& due);

  /// A link that is dead and waited for.
  std::optional<LinkId> stuck() const;

 private:
  struct User {
    ChannelId channel;
    std::uint8_t account;
    double transfers;
    Bytes left;  // of each
  };

  struct Link {
    std::vector<User> users;
    Rate rate;
    StepTime as_of{};
    StepTime due = never<Picoseconds>;

    Rate rate_each() const;
  };

  void progress(const Context& context, LinkId id);
  void set_alarm(Context& context, LinkId id);

  Link& link(LinkId id) { return links_[id - ids_.first]; }

  const Stage& stage_;
  IdRange<LinkId> ids_;
  std::vector<Link> links_;
};

}  // namespace lightcone::packet
