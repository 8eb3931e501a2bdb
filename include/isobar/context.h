#pragma once

#include <thread>

#include "isobar/grid.h"
#include "isobar/message.h"

// Every call may come from any thread, and throws Error: `unreachable` if the other side's process
// has ended, `not_found` if the resource has, `refused` without the right, and `incomplete` at a
// deadline or when the calling task is stopped.
namespace isobar::runtime {

class Context;
class Core;
class Entity;

/// How a resource is known, and who may use it. Its own user always may.
struct Listing {
  std::string name;  ///< With none, it is not in the directory.
  std::map<std::string, std::string> attributes;
  /// Users, `@groups` or `everyone`. They may send, put, call, and `out` or `in` tuples.
  std::vector<std::string> writers;
  /// They may take messages, get, join a domain, and `rd` tuples.
  std::vector<std::string> readers;
  std::optional<Address> domain;  ///< To be a member of.
};

/// Something with an address. It ends with this object, and whoever waits on it gets an Error.
class Resource {
 public:
  Resource(const Resource&) = delete;
  Resource& operator=(const Resource&) = delete;

  const Address& address() const { return address_; }
  void close();
  bool is_closed() const;

 protected:
  Resource(std::shared_ptr<Core> core, std::shared_ptr<Entity> entity, Kind kind,
           const Listing& listing);
  ~Resource();

  const std::shared_ptr<Core> core_;
  const std::shared_ptr<Entity> entity_;

 private:
  Address address_;
};

struct Filter {
  std::optional<Tag> tag;
  std::optional<Address> from;  ///< Its end is then an Error, once all that it sent is taken.
};

/// A queue of messages, and the sender of those that go out. From one mailbox to another, they
/// arrive in order.
class Mailbox : public Resource {
 public:
  explicit Mailbox(Context& context, const Listing& listing = {});

  /// Waits for room in the receiver's window, and until `data` may be changed. To a domain, it is
  /// multicast() to the members.
  void send(const Address& to, Tag tag, Data data = {});
  /// Waits only for the room, and copies nothing.
  void post(const Address& to, Tag tag, const Buffer& body);
  /// False if there is no room. The first message to a resource still waits for its consent.
  [[nodiscard]] bool try_post(const Address& to, Tag tag, const Buffer& body);
  /// Along a tree that enters each site once. Returns how many got it, once all that live have.
  std::size_t multicast(const std::vector<Address>& to, Tag tag, Data data);

  Message receive(const Filter& filter = {});
  std::optional<Message> try_receive(const Filter& filter = {}, Seconds patience = {});

  /// When that resource or its process ends, an `end_notice` comes from it, with the reason.
  void watch(const Address& resource);

 protected:
  Mailbox(const std::shared_ptr<Core>& core, Kind kind, const Listing& listing);
};

/// A thread with a mailbox, which closes when the thread ends.
class Task : public Mailbox {
 public:
  Task(Context& context, std::function<void(Mailbox&)> work, const Listing& listing = {});
  /// Makes the thread's waits throw, and joins it.
  ~Task();

  /// Throws what the thread threw.
  void join();

 private:
  std::exception_ptr failure_;
  std::jthread thread_;
};

/// A set of operons, tasks, mailboxes and other domains. Members that end drop out.
class Domain : public Resource {
 public:
  explicit Domain(Context& context, const Listing& listing = {});
};

enum class Scope : std::uint8_t { host, cluster, site, grid };

struct Query {
  std::string name;                ///< Or a pattern, such as `db-*`.
  std::string where;               ///< On its attributes and its host's properties.
  Scope scope = Scope::grid;       ///< How far to look.
  bool wants_all = false;          ///< If not, only those of the nearest scope that has any.
  std::vector<std::string> users;  ///< Whose resources count, besides this user's own.
};

struct Found {
  Address address;
  std::string name;
  std::string host;
  std::string user;
  std::map<std::string, std::string> attributes;
};

enum class Path : std::uint8_t { within, shared_memory, fabric, tls };

/// This process as an operon of the grid, with its own mailbox. It has to outlast its resources.
class Context : public Mailbox {
 public:
  /// As whoever started it with Operons, or else as the user of ISOBAR_HOME.
  explicit Context(const Listing& listing = {});
  explicit Context(const std::filesystem::path& home, const Listing& listing = {});
  /// Waits up to 30 s for what was sent to arrive.
  ~Context();

  const std::string& host() const;
  const std::string& user() const;
  Grid grid() const;

  /// How it was started, if by Operons.
  struct Family {
    Address parent;
    Address domain;
    std::vector<Address> siblings;  ///< By rank, this one included.
    std::size_t rank = 0;
  };
  bool has_family() const;
  const Family& family() const;

  /// The resources that this user may use, nearest first.
  std::vector<Found> find(const Query& query);
  /// The nearest, as soon as there is one.
  Found await(const Query& query, Seconds patience = 30s);

  void join(const Address& domain, const Address& member);
  void leave(const Address& domain, const Address& member);
  /// Its live descendants, but for domains.
  std::vector<Address> members(const Address& domain);

  /// The next message of a mailbox anywhere. Each goes to one taker, in the order of their asking.
  Message take(const Address& mailbox, std::optional<Tag> tag = {});
  std::optional<Message> try_take(const Address& mailbox, std::optional<Tag> tag = {},
                                  Seconds patience = {});

  Path path_to(const Address& resource);

  /// For the other headers of this library.
  const std::shared_ptr<Core>& core() const { return core_; }
};

}  // namespace isobar::runtime
