#pragma once

#include <set>

#include "runtime/engine.h"

namespace isobar::runtime {

enum class Use : std::uint8_t { read, write, either };

/// The side of a resource that peers talk to. Its calls come under the lock, and must not wait.
class Entity {
 public:
  virtual ~Entity() = default;

  /// It answers now or later, or throws Error to refuse. The right has been checked.
  virtual void on_request(const CallPtr& call, Buffer body) = 0;
  virtual void on_close() {}

  Core* core = nullptr;
  std::uint32_t number = 0;
  std::vector<std::string> readers;
  std::vector<std::string> writers;
  bool is_closed = false;
};

/// What a message or a request takes of a window.
inline std::size_t cost_of(std::size_t size) { return size + 128; }

/// Resources, their rights, and the two ways to reach them: messages under credit, and requests.
/// Calls with a Turn may wait. All others but the first few need the lock too.
class Core {
 public:
  static constexpr std::uint32_t relay_number = 0;
  static constexpr std::uint32_t operon_number = (1U << Peer::kind_shift) | 1;
  using OnDone = std::function<void(const Pending&)>;

  explicit Core(library::Passport passport);
  ~Core();
  /// Once its first resources are there.
  void open_door();
  void shut_down();

  library::Residence& residence() { return residence_; }
  Engine& engine() { return engine_; }
  Exchange& exchange() { return exchange_; }
  std::optional<Context::Family> family;

  Address add(const std::shared_ptr<Entity>& entity, Kind kind);
  void remove(Entity& entity);
  /// Null if there is none of that type.
  template <class T>
  T* find(std::uint32_t number) const {
    const auto entity = entities_.find(number);
    return entity == entities_.end() ? nullptr : dynamic_cast<T*>(entity->second.get());
  }
  void check_right(const Entity& entity, const std::string& user, Use use) const;

  /// Takes room in the window of a mailbox. Null if there is none and it may not wait.
  PeerPtr reserve(Turn& turn, const Address& to, std::size_t size, bool may_wait);
  /// The program has taken a message.
  void credit(Peer& peer, std::uint32_t number, std::size_t size);

  std::shared_ptr<Pending> ask_now(const Address& to, Op op, const Buffer& body = {},
                                   OnDone on_done = {});
  /// Waits for room in the window. At the deadline it throws.
  std::shared_ptr<Pending> ask(Turn& turn, const Address& to, Op op, const Buffer& body = {},
                               Instant deadline = never);
  /// Its reply, or none if it was cancelled at the deadline. Throws its failure. With `grace`, it
  /// gives the other side that long to confirm a cancellation, so that no reply is lost.
  std::optional<Buffer> await(Turn& turn, Pending& pending, Instant deadline = never,
                              Seconds grace = {}, const std::function<bool()>& gives_up = {});
  void cancel(const Pending& pending);
  /// Takes the lock, asks and waits.
  Buffer converse(const Address& to, Op op, const Buffer& body = {});

  void answer(Call& call, const Buffer& body = {});
  void refuse(Call& call, const Error& error);

 private:
  void on_frame(Peer& peer, const Header& header, Buffer body);
  void on_request(Peer& peer, const Header& header, Buffer body);
  void on_answer(Peer& peer, const Header& header, Buffer body);
  void on_lost(Peer& peer);
  void on_news();
  void check_call(const Entity& entity, const Peer& peer, Op op) const;
  void withdraw_unless_allowed(Peer& peer, std::uint32_t number, const Entity* entity);
  void send(Peer& peer, const Header& header, const Buffer& body);
  void conclude(Call& call, Header header, const Buffer& body);

  library::Residence residence_;
  Exchange exchange_;
  std::map<std::uint32_t, std::shared_ptr<Entity>> entities_;
  std::uint32_t next_number_ = 1;
  std::uint32_t next_ticket_ = 0;
  Engine engine_{exchange_};
  std::unique_ptr<library::Doorway> doorway_;
};

/// For what removes something that it finds, as a taken message or tuple would else be lost.
inline constexpr Seconds taking_grace = 5s;

Error wrong_kind();
Error resource_gone();
Error out_of_time();

}  // namespace isobar::runtime
