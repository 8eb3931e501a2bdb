#include "isobar/tuples.h"

#include "runtime/core.h"

namespace isobar::runtime {
namespace {

// A field travels as its type, its size and its bytes, and equal fields have equal bytes. One that
// matches any value has this size, and no bytes.
constexpr std::uint32_t any_size = 0xffff'ffff;

struct FieldHead {
  std::uint32_t type = 0;
  std::uint32_t size = 0;
};

template <class Fields>
Buffer encode_fields(const Fields& fields) {
  std::string bytes;
  const auto append = [&](Data data) {
    bytes.append(reinterpret_cast<const char*>(data.data()), data.size());
  };
  for (const auto& field : fields) {
    const auto type = static_cast<std::uint32_t>(field.index());
    std::visit(
        [&]<class Value>(const Value& value) {
          if constexpr (std::is_same_v<Value, Any>) {
            append(FieldHead{static_cast<std::uint32_t>(value), any_size});
          } else {
            append(FieldHead{type, static_cast<std::uint32_t>(Data{value}.size())});
            append(value);
          }
        },
        field);
  }
  return Buffer::of(bytes);
}

/// Fields as they travel.
struct Row {
  explicit Row(const Buffer& bytes) : whole{bytes} {
    for (Unpacker parts{bytes}; !parts.is_done();) {
      const auto head = parts.take<FieldHead>();
      if (head.type >= std::variant_size_v<Field>) throw garbled_frame();
      types += static_cast<char>('a' + head.type);
      values.push_back(head.size == any_size ? std::optional<std::string_view>{}
                                             : parts.take(head.size).text());
    }
  }

  /// Tuples are sorted by this, so those that a pattern may match lie together.
  std::string key() const {
    return types + '.' + (values.empty() ? "" : std::string{values.front().value_or("")});
  }
  bool matches(const Row& tuple) const {
    return types == tuple.types &&
           std::ranges::equal(values, tuple.values, [](const auto& want, const auto& have) {
             return !want || want == have;
           });
  }

  Buffer whole;
  std::string types;
  std::vector<std::optional<std::string_view>> values;
};

Tuple decode_tuple(const Buffer& bytes) {
  const Row row{bytes};
  Tuple tuple;
  for (std::size_t i = 0; i < row.values.size(); ++i) {
    const Buffer value = Buffer::of(row.values[i].value_or(""));
    const auto type = static_cast<Any>(row.types[i] - 'a');
    if (type == Any::integer) tuple.emplace_back(value.as<std::int64_t>());
    if (type == Any::real) tuple.emplace_back(value.as<double>());
    if (type == Any::text) tuple.emplace_back(std::string{value.text()});
  }
  return tuple;
}

class Space : public Entity {
 public:
  explicit Space(Bytes capacity) : capacity_{capacity} {}

  void on_request(const CallPtr& call, Buffer body) override {
    if (call->op != Op::out && call->op != Op::in && call->op != Op::rd) throw wrong_kind();
    std::erase_if(seekers_, [](const Seeker& seeker) { return seeker.call->is_answered; });
    call->op == Op::out ? out(*call, Row{body}) : seek(call, Row{body});
  }

 private:
  struct Seeker {
    CallPtr call;
    Row pattern;
  };

  void out(Call& call, Row tuple) {
    for (const Seeker& seeker : seekers_) {
      if (!seeker.pattern.matches(tuple)) continue;
      core->answer(*seeker.call, tuple.whole);
      if (seeker.call->op == Op::in) return core->answer(call);
    }
    if (held_bytes_ > capacity_.count) {
      throw Error{ErrorCode::busy, "the tuple space is full",
                  "take tuples out of it, or give it more capacity"};
    }
    held_bytes_ += cost_of(tuple.whole.size());
    std::string key = tuple.key();
    tuples_.emplace(std::move(key), std::move(tuple));
    core->answer(call);
  }

  void seek(const CallPtr& call, Row pattern) {
    const std::string key = pattern.key();
    const bool is_exact = !pattern.values.empty() && pattern.values.front();
    for (auto each = tuples_.lower_bound(key);
         each != tuples_.end() && (is_exact ? each->first == key : each->first.starts_with(key));
         ++each) {
      if (!pattern.matches(each->second)) continue;
      core->answer(*call, each->second.whole);
      if (call->op == Op::rd) return;
      held_bytes_ -= cost_of(each->second.whole.size());
      tuples_.erase(each);
      return;
    }
    seekers_.push_back({call, std::move(pattern)});
  }

  Bytes capacity_;
  std::size_t held_bytes_ = 0;
  std::multimap<std::string, Row> tuples_;
  std::list<Seeker> seekers_;
};

}  // namespace

TupleSpace::TupleSpace(Context& context, const Listing& listing, Bytes capacity)
    : Resource{context.core(), std::make_shared<Space>(capacity), Kind::space, listing} {}

void Tuples::out(const Tuple& tuple) const {
  context_.core()->converse(space_, Op::out, encode_fields(tuple));
}

std::optional<Tuple> Tuples::look(const Pattern& pattern, bool removes, Seconds patience) const {
  Core& core = *context_.core();
  const Buffer body = encode_fields(pattern);
  Turn turn{core.engine()};
  const auto pending = core.ask(turn, space_, removes ? Op::in : Op::rd, body);
  const std::optional<Buffer> reply = core.await(
      turn, *pending, deadline_after(patience), taking_grace, [&] { return failure_.has_value(); });
  if (!reply && failure_) throw Error{*failure_};
  return reply ? std::optional{decode_tuple(*reply)} : std::nullopt;
}

std::optional<Tuple> Tuples::try_in(const Pattern& pattern, Seconds patience) const {
  return look(pattern, true, patience);
}

std::optional<Tuple> Tuples::try_rd(const Pattern& pattern, Seconds patience) const {
  return look(pattern, false, patience);
}

Tuple Tuples::in(const Pattern& pattern) const {
  return try_in(pattern, forever).value_or(Tuple{});
}
Tuple Tuples::rd(const Pattern& pattern) const {
  return try_rd(pattern, forever).value_or(Tuple{});
}

void Tuples::eval(std::function<Tuple()> work) {
  std::erase_if(evaluations_, [](const Task& task) { return task.is_closed(); });
  evaluations_.emplace_back(context_, [this, work = std::move(work)](Mailbox&) {
    try {
      out(work());
    } catch (const std::exception& error) {
      const Turn turn{context_.core()->engine()};
      failure_ = Error{ErrorCode::incomplete, std::string{"an eval failed: "} + error.what(),
                       "its tuple will not come"};
    }
  });
}

}  // namespace isobar::runtime
