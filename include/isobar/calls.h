#pragma once

#include <list>

#include "isobar/context.h"

namespace isobar::runtime {

using Handler = std::function<void(Mailbox& own, const Message&)>;

/// Active messages: each runs the handler of its tag, one at a time. Other tags are dropped.
class Handlers : public Task {
 public:
  Handlers(Context& context, std::map<Tag, Handler> handlers, const Listing& listing = {});
};

/// A result that was left with its service, until it is discarded or the service ends.
struct Kept {
  Address block;
  Bytes size;
};
Buffer fetch(Context& context, const Kept& result);
void discard(Context& context, const Kept& result);

struct Request {
  std::string user;
  Buffer arguments;
  std::vector<Buffer> inputs;
};

/// A procedure that others call. What it throws is thrown to the caller.
class Service : public Resource {
 public:
  Service(Context& context, const Listing& listing, std::function<Buffer(const Request&)> procedure,
          std::size_t threads = 1);

 private:
  std::list<Task> threads_;
};

/// What one service would do with a call.
struct Offer {
  Found service;
  std::size_t calls_ahead = 0;
  Seconds transfer{};  ///< Of the arguments, the inputs and the result, by the map.
  Seconds wait{};
  Seconds run{};  ///< By how its earlier calls went.

  Seconds finish() const { return transfer + wait + run; }
};

struct CallOptions {
  Seconds patience = forever;  ///< From the call to its result.
  Seconds work = 1s;           ///< On an idle core. Only its ratio to other calls' has to be right.
  Bytes result_size;
  std::vector<Kept> inputs;   ///< The service fetches them.
  bool keeps_result = false;  ///< The result is then a Kept.
  /// The lowest gets the call, and `forever` never does. The default is Offer::finish().
  std::function<Seconds(const Offer&)> estimator;
};

struct Pending;

class Future {
 public:
  Future(std::shared_ptr<Core> core, std::shared_ptr<Pending> pending, const Address& service,
         Instant deadline);

  const Address& service() const { return service_; }
  /// Whether get() would not wait.
  bool is_ready() const;
  /// Past the deadline it throws, and the call is dropped if it has not begun.
  Buffer get() const;

 private:
  std::shared_ptr<Core> core_;
  std::shared_ptr<Pending> pending_;
  Address service_;
  Instant deadline_;
};

/// These wait only for room in the service's window, so calls run in parallel.
Future call(Context& context, const Address& service, Data arguments,
            const CallOptions& options = {});
/// Of all the services that match, the one that should finish first.
Future call_best(Context& context, Query services, Data arguments, const CallOptions& options = {});
std::vector<Future> call_each(Context& context, const std::vector<Address>& services,
                              Data arguments, const CallOptions& options = {});

}  // namespace isobar::runtime
