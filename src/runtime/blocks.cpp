#include "isobar/blocks.h"

#include "runtime/memory.h"

namespace isobar::runtime {
namespace {

// An access goes in pieces, a few at a time, so that neither end holds a second copy of it all.
constexpr std::size_t largest_access = 1 << 20;
constexpr std::size_t most_accesses = 8;

void check_inside(Memory::Extent extent, std::uint64_t size, std::string_view what) {
  if (extent.offset <= size && extent.size <= size - extent.offset) return;
  throw Error{ErrorCode::bad_input,
              fmt::format("{} bytes from {} reach outside a {} of {}", extent.size, extent.offset,
                          what, size),
              "keep within its size"};
}

/// Asks for each piece in turn, and passes on the replies in order.
template <class Piece, class Ask, class OnReply>
void pipeline(Core& core, const std::vector<Piece>& pieces, Ask ask, OnReply on_reply) {
  std::deque<std::shared_ptr<Pending>> asked;
  for (std::size_t next = 0, done = 0; done < pieces.size(); ++done) {
    for (; next < pieces.size() && asked.size() < most_accesses; ++next)
      asked.push_back(ask(pieces[next]));
    std::optional<Buffer> reply;
    {
      Turn turn{core.engine()};
      reply = core.await(turn, *asked.front());
    }
    asked.pop_front();
    on_reply(pieces[done], reply.value_or(Buffer{}));
  }
}

std::shared_ptr<Pending> ask_block(Core& core, const Address& block, Op op, const Buffer& body) {
  Turn turn{core.engine()};
  return core.ask(turn, block, op, body);
}

}  // namespace

void Memory::on_request(const CallPtr& call, Buffer body) {
  if (call->op == Op::size) return core->answer(*call, Buffer::of(std::uint64_t{bytes.size()}));
  if (call->op == Op::discard && can_be_discarded) {
    core->answer(*call);
    return core->remove(*this);
  }
  if (call->op != Op::get && call->op != Op::put) throw wrong_kind();
  Unpacker parts{std::move(body)};
  const auto extent = parts.take<Extent>();
  const Buffer rest = parts.rest();
  check_inside(extent, bytes.size(), "block");
  const std::span<std::byte> part = std::span{bytes}.subspan(extent.offset, extent.size);
  if (call->op == Op::get) {
    if (rest.size() > 0) core->check_right(*this, std::string{rest.text()}, Use::read);
    return core->answer(*call, Buffer::of(part));
  }
  std::ranges::copy(rest.slice(0, extent.size), part.data());
  core->answer(*call);
}

Block::Block(Context& context, Bytes size, const Listing& listing)
    : Resource{context.core(), std::make_shared<Memory>(size), Kind::block, listing} {}

std::span<std::byte> Block::bytes() const { return static_cast<Memory&>(*entity_).bytes; }

struct Gather::Piece {
  Address block;
  Memory::Extent extent;
  std::size_t place = 0;  ///< In the caller's bytes.
};

Gather::Gather(Context& context, std::vector<Address> blocks)
    : core_{context.core()}, blocks_{std::move(blocks)} {
  pipeline(
      *core_, blocks_, [&](const Address& block) { return ask_block(*core_, block, Op::size, {}); },
      [&](const Address&, const Buffer& size) {
        starts_.push_back(starts_.back() + size.as<std::uint64_t>());
      });
}

std::vector<Gather::Piece> Gather::pieces_of(Bytes offset, std::size_t size) const {
  check_inside({offset.count, size}, starts_.back(), "gather");
  std::vector<Piece> pieces;
  for (std::size_t place = 0; place < size; place += pieces.back().extent.size) {
    const std::uint64_t first = offset.count + place;
    const auto next = std::ranges::upper_bound(starts_, first);
    pieces.push_back({blocks_[next - starts_.begin() - 1],
                      {first - next[-1], std::min({*next - first, size - place, largest_access})},
                      place});
  }
  return pieces;
}

void Gather::get(Bytes offset, std::span<std::byte> into) const {
  pipeline(
      *core_, pieces_of(offset, into.size()),
      [&](const Piece& piece) {
        return ask_block(*core_, piece.block, Op::get, Buffer::of(piece.extent));
      },
      [&](const Piece& piece, const Buffer& bytes) {
        std::ranges::copy(bytes.slice(0, piece.extent.size), &into[piece.place]);
      });
}

void Gather::put(Bytes offset, Data data) const {
  pipeline(
      *core_, pieces_of(offset, data.size()),
      [&](const Piece& piece) {
        return ask_block(*core_, piece.block, Op::put,
                         pack({piece.extent, data.subspan(piece.place, piece.extent.size)}));
      },
      [](const Piece&, const Buffer&) {});
}

}  // namespace isobar::runtime
