#include "runtime/ucx_carrier.h"

#include <fmt/format.h>

namespace isobar::runtime {
namespace {

// A frame is one active message. Up to this size its body is copied through a queue, behind the
// header. A larger one is fetched straight into its buffer, over all rails.
constexpr std::size_t most_eager = 8000;
constexpr std::size_t most_on_stack = 64;
constexpr int closing_turns = 64;

void check_ucx(ucs_status_t status) {
  if (status == UCS_OK) return;
  throw Error{ErrorCode::unreachable, fmt::format("UCX failed: {}", ucs_status_string(status)),
              "check that the other process runs, and the UCX_ variables"};
}

}  // namespace

UcxContext open_ucx(Path path) {
  using Settings = std::vector<std::pair<const char*, const char*>>;
  // Without error handling, UCX aborts when a peer dies in the middle of a transfer.
  const Settings settings =
      path == Path::shared_memory
          ? Settings{{"TLS", "posix,cma"}, {"MM_ERROR_HANDLING", "y"}, {"MM_RX_BUFS_GROW", "96"}}
          : Settings{{"TLS", "^sm,self"}, {"MAX_RNDV_RAILS", "4"}, {"MAX_EAGER_RAILS", "1"}};
  ucp_config_t* config = nullptr;
  check_ucx(ucp_config_read(nullptr, nullptr, &config));
  const std::unique_ptr<ucp_config_t, void (*)(ucp_config_t*)> owned{config, ucp_config_release};
  for (const auto& [name, value] : settings) check_ucx(ucp_config_modify(config, name, value));
  const ucp_params_t wishes{.field_mask = UCP_PARAM_FIELD_FEATURES,
                            .features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP};
  ucp_context_h context = nullptr;
  check_ucx(ucp_init(&wishes, config, &context));
  return {context, ucp_cleanup};
}

UcxCarrier::UcxCarrier(UcxContext context, FrameSink sink)
    : context_{std::move(context)}, sink_{std::move(sink)} {
  const ucp_worker_params_t wishes{.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                   .thread_mode = UCS_THREAD_MODE_SERIALIZED};
  ucp_worker_h worker = nullptr;
  check_ucx(ucp_worker_create(context_.get(), &wishes, &worker));
  worker_.reset(worker);
  check_ucx(ucp_worker_get_efd(worker, &descriptor_));
  const ucp_am_handler_param_t handler{
      .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                    UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
      .flags = UCP_AM_FLAG_WHOLE_MSG,
      .cb = on_arrival,
      .arg = this};
  check_ucx(ucp_worker_set_am_recv_handler(worker, &handler));
}

UcxCarrier::~UcxCarrier() {
  const ucp_am_handler_param_t none{.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID |
                                                  UCP_AM_HANDLER_PARAM_FIELD_CB |
                                                  UCP_AM_HANDLER_PARAM_FIELD_ARG,
                                    .cb = [](void*, const void*, std::size_t, void*, std::size_t,
                                             const ucp_am_recv_param_t*) { return UCS_OK; }};
  ucp_worker_set_am_recv_handler(worker_.get(), &none);
  for (const Arrival& arrival : arrivals_) {
    if (arrival.announcement != nullptr) ucp_am_data_release(worker_.get(), arrival.announcement);
  }
  if (endpoint_ == nullptr) return;
  const ucp_request_param_t force{.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                  .flags = UCP_EP_CLOSE_FLAG_FORCE};
  void* const closing = ucp_ep_close_nbx(endpoint_, &force);
  // What was under way is called off by callbacks, which need a few turns.
  for (int turn = 0; turn < closing_turns; ++turn) ucp_worker_progress(worker_.get());
  if (UCS_PTR_IS_PTR(closing)) ucp_request_free(closing);
}

Buffer UcxCarrier::address() const {
  ucp_address_t* address = nullptr;
  std::size_t size = 0;
  check_ucx(ucp_worker_get_address(worker_.get(), &address, &size));
  Buffer copy = Buffer::of(std::span{reinterpret_cast<const std::byte*>(address), size});
  ucp_worker_release_address(worker_.get(), address);
  return copy;
}

bool UcxCarrier::connect(const Buffer& address) {
  const ucp_ep_params_t wishes{.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS |
                                             UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                                             UCP_EP_PARAM_FIELD_ERR_HANDLER,
                               .address = reinterpret_cast<const ucp_address_t*>(address.data()),
                               .err_mode = UCP_ERR_HANDLING_MODE_PEER,
                               .err_handler = {[](void* self, ucp_ep_h, ucs_status_t status) {
                                                 static_cast<UcxCarrier*>(self)->note(status);
                                               },
                                               this}};
  return ucp_ep_create(worker_.get(), &wishes, &endpoint_) == UCS_OK;
}

void UcxCarrier::note(ucs_status_t status) {
  if (fault_ == UCS_OK) fault_ = status;
}

void UcxCarrier::send(const Header& header, Data body, Keeper keeper) {
  if (body.size() <= most_on_stack) {
    std::array<std::byte, sizeof header + most_on_stack> bytes;
    std::memcpy(bytes.data(), &header, sizeof header);
    std::copy_n(body.data(), body.size(), &bytes[sizeof header]);
    static constexpr ucp_request_param_t at_once{.op_attr_mask = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL};
    if (ucp_am_send_nbx(endpoint_, 0, nullptr, 0, bytes.data(), sizeof header + body.size(),
                        &at_once) == nullptr)
      return;
  }
  const bool is_eager = body.size() <= most_eager;
  if (is_eager || !keeper) {
    const auto copy = std::make_shared<Buffer>(pack({is_eager ? header : Data{}, body}));
    body = *copy;
    keeper = copy;
  }
  Departure& departure = departures_.emplace_front(Departure{this, {}, header, std::move(keeper)});
  departure.place = departures_.begin();
  const ucp_request_param_t how{.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK |
                                                UCP_OP_ATTR_FIELD_USER_DATA |
                                                UCP_OP_ATTR_FIELD_FLAGS,
                                .flags = is_eager ? UCP_AM_SEND_FLAG_EAGER : UCP_AM_SEND_FLAG_RNDV,
                                .cb = {.send =
                                           [](void* request, ucs_status_t status, void* sent) {
                                             const Departure& done = *static_cast<Departure*>(sent);
                                             done.owner->note(status);
                                             done.owner->departures_.erase(done.place);
                                             ucp_request_free(request);
                                           }},
                                .user_data = &departure};
  void* const request =
      ucp_am_send_nbx(endpoint_, 0, &departure.header, is_eager ? 0 : sizeof header, body.data(),
                      body.size(), &how);
  if (UCS_PTR_IS_PTR(request)) return;
  departures_.erase(departure.place);
  check_ucx(UCS_PTR_STATUS(request));
}

// Nothing may be thrown through UCX or sent from within it, so this only takes note.
ucs_status_t UcxCarrier::on_arrival(void* self, const void* header, std::size_t header_size,
                                    void* data, std::size_t size, const ucp_am_recv_param_t* how) {
  auto& carrier = *static_cast<UcxCarrier*>(self);
  const bool is_eager = (how->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) == 0;
  if ((is_eager ? size : header_size) < sizeof(Header) || size > largest_message.count) {
    carrier.note(UCS_ERR_INVALID_PARAM);
    return UCS_OK;
  }
  Arrival& arrival = carrier.arrivals_.emplace_back(Arrival{&carrier});
  std::memcpy(&arrival.header, is_eager ? data : header, sizeof(Header));
  if (is_eager) {
    arrival.body =
        Buffer::of(std::span{static_cast<const std::byte*>(data), size}.subspan(sizeof(Header)));
    return UCS_OK;
  }
  arrival.body = Buffer{Bytes{size}};
  arrival.announcement = data;
  arrival.is_complete = false;
  return UCS_INPROGRESS;
}

void UcxCarrier::start_fetching(Arrival& arrival) {
  const ucp_request_param_t how{
      .op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
      .cb = {.recv_am =
                 [](void* request, ucs_status_t status, std::size_t, void* fetched) {
                   Arrival& done = *static_cast<Arrival*>(fetched);
                   done.owner->note(status);
                   done.is_complete = status == UCS_OK;
                   ucp_request_free(request);
                 }},
      .user_data = &arrival};
  const std::span<std::byte> into = arrival.body.writable();
  void* const request = ucp_am_recv_data_nbx(
      worker_.get(), std::exchange(arrival.announcement, nullptr), into.data(), into.size(), &how);
  if (request == nullptr) arrival.is_complete = true;
  if (UCS_PTR_IS_ERR(request)) note(UCS_PTR_STATUS(request));
}

bool UcxCarrier::progress() {
  bool has_worked = ucp_worker_progress(worker_.get()) != 0;
  for (Arrival& arrival : arrivals_) {
    if (arrival.announcement != nullptr) start_fetching(arrival);
  }
  while (!arrivals_.empty() && arrivals_.front().is_complete) {
    Arrival arrival = std::move(arrivals_.front());
    arrivals_.pop_front();
    sink_(arrival.header, std::move(arrival.body));
    has_worked = true;
  }
  check_ucx(fault_);
  return has_worked;
}

bool UcxCarrier::arm() { return ucp_worker_arm(worker_.get()) == UCS_OK; }

}  // namespace isobar::runtime
