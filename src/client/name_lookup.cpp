#include "client/name_lookup.h"

#include "base/host_list.h"
#include "base/text.h"
#include "client/ware_orders.h"
#include "transfer/paths.h"
#include "wire/warrant.h"

namespace isobar::client {
namespace {

constexpr std::size_t longest_grid_path = 1024;

void add_record(NameLookup& lookup, const directory::Host* host, const wire::WareNote& note,
                const wire::Permit::Name& name) {
  const wire::Replica& replica = note.replicas(0);
  NameRecord& known = lookup.records[name.path()];
  known.knowers.push_back(host);
  const auto order = std::pair{name.version_s(), replica.record().claim()} <=>
                     std::pair{known.name.version_s(), known.record.claim()};
  if (std::is_lt(order)) return;
  if (std::is_gt(order)) known = {replica.record(), name, {}, known.knowers};
  if (replica.is_to_be_kept()) known.holders.push_back(host);
  if (note.wares().empty()) return;
  known.part = note.wares(0);
  known.children.assign(note.wares().begin() + 1, note.wares().end());
}

}  // namespace

std::string plain_name(std::string_view path) {
  std::string plain;
  for (const std::string_view name : split(path, '/')) {
    if (name != ".") plain = transfer::join_path(plain, name);
  }
  if (plain.size() <= longest_grid_path && (plain.empty() || transfer::is_safe_path(plain)))
    return plain;
  throw Error{ErrorCode::bad_input, quoted("grid:" + std::string{path}) + " cannot be a name",
              "write it in under 1,024 bytes and with no .., as in grid:/ref/genome"};
}

NameLookup look_up_names(Link& link, const std::string& plain, bool wants_children) {
  NameLookup lookup;
  std::vector<WareCall> calls;
  for (const directory::Host& host : link.hosts()) {
    if (host.state != directory::State::left && takes_files(link, host))
      calls.emplace_back(WareCall{&host}).order.set_list(plain + (wants_children ? "/" : ""));
  }
  make_calls(link, calls);
  wire::WarrantReader reader{link.authority()};
  const std::string& user = link.user(access::Right::files).name;
  for (const WareCall& call : calls) {
    try {
      if (call.failure) throw Error{*call.failure};
      for (const wire::WareNote& note : call.notes) {
        if (note.replicas().empty()) continue;
        const wire::Verified signed_by = reader.read(note.replicas(0).record(), os::wall_now());
        const wire::Permit::Name name = wire::parse<wire::Permit>(signed_by.claim.permit()).name();
        wire::expect(
            signed_by.user.name == user && !name.path().empty() &&
            (transfer::is_within(name.path(), plain) || transfer::is_within(plain, name.path())));
        add_record(lookup, call.host, note, name);
      }
      lookup.rooms.emplace_back(call.host, Bytes{call.notes.back().room_bytes()});
    } catch (const Error&) {
      lookup.silent.push_back(call.host->record->name);
    }
  }
  return lookup;
}

Error no_such_name(const NameLookup& lookup, const std::string& plain) {
  const std::string shown = quoted("grid:/" + plain);
  if (lookup.silent.empty())
    return {ErrorCode::not_found, shown + " does not exist", "see `isobar ls`"};
  return {ErrorCode::not_found, shown + " is on none of the hosts that answer",
          "see `isobar ls`, or bring back " + fold_host_list(lookup.silent)};
}

wire::Ware find_named_ware(Link& link, const std::string& path) {
  const std::string plain = plain_name(path);
  const NameLookup lookup = look_up_names(link, plain);
  for (const auto& [name, record] : lookup.records) {
    if (!record.exists()) continue;
    if (name.size() > plain.size()) {
      throw Error{ErrorCode::bad_input, quoted("grid:/" + plain) + " only leads to other names",
                  "name them one by one, such as " + quoted("grid:/" + name)};
    }
    if (record.holders.empty() || (name != plain && !record.part)) continue;
    wire::Ware ware = record.part.value_or(record.name.ware());
    for (const directory::Host* host : record.holders) ware.add_holders(host->record->id.bytes());
    return ware;
  }
  throw no_such_name(lookup, plain);
}

}  // namespace isobar::client
