#pragma once

#include <deque>
#include <list>
#include <optional>

#include <ucp/api/ucp.h>

#include "isobar/context.h"
#include "runtime/frame.h"

namespace isobar::runtime {

/// UCX with only the transports of one Path. That of the fabric listens to anyone.
using UcxContext = std::shared_ptr<ucp_context>;
UcxContext open_ucx(Path path);

/// It has a worker of its own, because a process that dies while it writes to a queue in shared
/// memory blocks that queue for all who write to it.
class UcxCarrier : public Carrier {
 public:
  UcxCarrier(UcxContext context, FrameSink sink);
  UcxCarrier(const UcxCarrier&) = delete;
  ~UcxCarrier() override;

  Buffer address() const;
  /// False if UCX has no way there.
  bool connect(const Buffer& address);

  void send(const Header& header, Data body, Keeper keeper) override;
  /// False if there was nothing to do.
  bool progress();
  bool is_sending() const { return !departures_.empty(); }

  /// Makes descriptor() readable at the next event. False if there is work left.
  bool arm();
  int descriptor() const { return descriptor_; }

 private:
  struct Departure {
    UcxCarrier* owner = nullptr;
    std::list<Departure>::iterator place;
    Header header;
    Keeper keeper;
  };
  struct Arrival {
    UcxCarrier* owner = nullptr;
    Header header;
    Buffer body;
    void* announcement = nullptr;  // Until the fetching of the body has begun.
    bool is_complete = true;
  };
  static ucs_status_t on_arrival(void* self, const void* header, std::size_t header_size,
                                 void* data, std::size_t size, const ucp_am_recv_param_t* how);
  void start_fetching(Arrival& arrival);
  void note(ucs_status_t status);

  UcxContext context_;
  FrameSink sink_;
  std::list<Departure> departures_;
  std::deque<Arrival> arrivals_;
  ucs_status_t fault_ = UCS_OK;
  std::unique_ptr<ucp_worker, void (*)(ucp_worker_h)> worker_{nullptr, ucp_worker_destroy};
  ucp_ep_h endpoint_ = nullptr;
  int descriptor_ = -1;
};

}  // namespace isobar::runtime
