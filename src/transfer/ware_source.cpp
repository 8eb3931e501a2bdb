#include "transfer/ware_source.h"

#include "transfer/paths.h"
#include "transfer/wares.h"
#include "wire/messages.h"

namespace isobar::transfer {

WareSource::WareSource(const wire::Copy::Sending& order, Shelf& shelf, std::stop_token stop)
    : Source{order}, shelf_{shelf}, stop_{std::move(stop)} {
  wire::expect(order.wares_size() == order.paths_size());
  for (int source = 0; source < order.wares_size(); ++source) {
    if (order.wares(source).top().kind() == wire::Entry::FOLDER) check_may_be_folder(source);
  }
}

std::optional<Source::Found> WareSource::next() {
  while (next_ < listing_.entries_size() || source_ + 1 < order_.wares_size()) {
    if (next_ == listing_.entries_size()) {
      const wire::Ware& ware = order_.wares(++source_);
      const bool is_folder = ware.top().kind() == wire::Entry::FOLDER;
      listing_ = is_folder ? listing_of(shelf_, ware, stop_) : wire::Offer{};
      if (!is_folder) *listing_.add_entries() = ware.top();
      next_ = 0;
      excluded_.reset();
      continue;
    }
    wire::Entry entry = listing_.entries(next_++);
    entry.set_path(join_path(name_of_source(order_.paths(source_)), entry.path()));
    if (excluded_ && is_within(entry.path(), *excluded_)) continue;
    if (!excludes(entry.path(), entry.kind() == wire::Entry::FOLDER))
      return Found{std::move(entry), source_};
    excluded_ = entry.path();
  }
  return std::nullopt;
}

os::Fd WareSource::open(int /*source*/, const wire::Entry& entry) {
  os::Fd file = open_blob(shelf_, entry.digest(), stop_);
  opened_ = Stamp::of(file.get());
  return file;
}

void WareSource::check_unchanged(int source, const wire::Entry& entry, int file) const {
  if (!Stamp::of(file).has_size_and_time_of(opened_)) throw changed(source, entry);
}

}  // namespace isobar::transfer
