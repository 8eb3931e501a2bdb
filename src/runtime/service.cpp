// Handlers and Service.
#include "runtime/service.h"

#include "os/machine.h"
#include "runtime/memory.h"

namespace isobar::runtime {
namespace {

constexpr double weight_of_last_call = 0.3;
constexpr std::size_t most_kept_bytes = std::size_t{4} << 30;

class Desk : public Entity {
 public:
  struct Job {
    CallPtr call;
    CallTerms terms;
    std::vector<Kept> inputs;
    Buffer arguments;
    Instant started;
  };

  explicit Desk(std::size_t threads) : threads_{threads} {
    if (threads == 0) throw Error{ErrorCode::bad_input, "a service needs a thread", "give it one"};
  }

  void on_request(const CallPtr& call, Buffer body) override {
    if (call->op == Op::quote) return core->answer(*call, Buffer::of(quote()));
    if (call->op != Op::call) throw wrong_kind();
    Unpacker parts{std::move(body)};
    const auto terms = parts.take<CallTerms>();
    if (!(terms.work > 0s && terms.work < forever))
      throw Error{ErrorCode::bad_input, "a call's work has to be a time above zero", "give one"};
    std::vector inputs = parts.take(terms.inputs * sizeof(Kept)).as_row<Kept>();
    waiting_.push_back({call, terms, std::move(inputs), parts.rest()});
  }

  void on_close() override {
    waiting_.clear();
    for (const auto& kept : std::exchange(kept_, {})) {
      if (const auto memory = kept.lock()) core->remove(*memory);
    }
  }

  /// Throws Error once the service ends.
  std::list<Job>::iterator begin_next() {
    Turn turn{core->engine()};
    while (true) {
      core->engine().wait(turn, [&] { return !waiting_.empty() || is_closed; });
      if (is_closed || Engine::is_stopped()) throw resource_gone();
      if (!waiting_.front().call->is_answered) break;
      waiting_.pop_front();
    }
    running_.splice(running_.begin(), waiting_, waiting_.begin());
    running_.front().started = os::now();
    return running_.begin();
  }

  void conclude(std::list<Job>::iterator job, const Buffer& result,
                const std::optional<Error>& failure) {
    const Turn turn{core->engine()};
    try {
      throw_if(failure);
      const double pace = (os::now() - job->started) / job->terms.work;
      pace_ = pace_ == 0 ? pace : std::lerp(pace_, pace, weight_of_last_call);
      const bool keeps = job->terms.keeps_result != 0 && !job->call->is_answered;
      core->answer(*job->call,
                   keeps ? Buffer::of(keep(result, job->call->peer->user.name)) : result);
    } catch (const Error& error) {
      core->refuse(*job->call, error);
    }
    running_.erase(job);
  }

 private:
  Quote quote() const {
    Quote quote{.threads = threads_, .pace = pace_};
    for (const Job& job : waiting_) {
      if (job.call->is_answered) continue;
      ++quote.calls;
      quote.work += job.terms.work;
    }
    for (const Job& job : running_) {
      ++quote.calls;
      // One that overruns is not about to end.
      const Seconds done = pace_ > 0 ? (os::now() - job.started) / pace_ : 0s;
      quote.work += done < job.terms.work ? job.terms.work - done : done / 2;
    }
    return quote;
  }

  Kept keep(const Buffer& result, const std::string& user) {
    std::erase_if(kept_, [](const auto& kept) { return kept.expired(); });
    std::size_t total = result.size();
    for (const auto& kept : kept_) total += kept.lock()->bytes.size();
    if (total > most_kept_bytes)
      throw Error{ErrorCode::busy, "the service keeps 4 GiB of results already", "discard some"};
    const auto memory = std::make_shared<Memory>(Bytes{});
    memory->bytes.assign(result.begin(), result.end());
    memory->readers = memory->writers = {user};
    memory->can_be_discarded = true;
    kept_.push_back(memory);
    return {core->add(memory, Kind::block), {result.size()}};
  }

  std::size_t threads_;
  std::list<Job> waiting_;
  std::list<Job> running_;
  double pace_ = 0;
  std::vector<std::weak_ptr<Memory>> kept_;
};

void serve_calls(Desk& desk, const std::function<Buffer(const Request&)>& procedure) try {
  while (true) {
    const auto job = desk.begin_next();
    Buffer result;
    std::optional<Error> failure;
    try {
      Request request{job->call->peer->user.name, job->arguments};
      for (const Kept& input : job->inputs)
        request.inputs.push_back(fetch_for(*desk.core, input, request.user));
      result = procedure(request);
    } catch (const Error& error) {
      failure = error;
    } catch (const std::exception& error) {
      failure = Error{ErrorCode::system, std::string{"the procedure failed: "} + error.what(),
                      "check the arguments"};
    }
    desk.conclude(job, result, failure);
  }
} catch (const Error&) {
  return;  // The service has ended.
}

}  // namespace

Handlers::Handlers(Context& context, std::map<Tag, Handler> handlers, const Listing& listing)
    : Task{context,
           [handlers = std::move(handlers)](Mailbox& own) {
             while (!Engine::is_stopped()) {
               const Message message = own.receive();
               if (const auto handler = handlers.find(message.tag); handler != handlers.end())
                 handler->second(own, message);
             }
           },
           listing} {}

Service::Service(Context& context, const Listing& listing,
                 std::function<Buffer(const Request&)> procedure, std::size_t threads)
    : Resource{context.core(), std::make_shared<Desk>(threads), Kind::service, listing} {
  const auto shared = std::make_shared<decltype(procedure)>(std::move(procedure));
  while (threads_.size() < threads) {
    threads_.emplace_back(
        context, [this, shared](Mailbox&) { serve_calls(static_cast<Desk&>(*entity_), *shared); });
  }
}

}  // namespace isobar::runtime
