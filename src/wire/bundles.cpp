#include "wire/bundles.h"

#include <algorithm>

#include <fmt/format.h>

namespace isobar::wire {

BundlePointer unpack_bundle(Warrant warrant) {
  Bundle bundle = parse<Bundle>(parse<Claim>(warrant.claim()).bundle());
  expect(!bundle.tasks().empty() && std::cmp_less_equal(bundle.tasks_size(), most_tasks_in_bundle));
  return std::make_shared<SignedBundle>(SignedBundle{std::move(warrant), std::move(bundle)});
}

BundlePointer verify_bundle(WarrantReader& reader, const Warrant& warrant, const std::string& job,
                            const access::Identity& user) {
  const access::Identity signer = reader.read(warrant, os::wall_now()).user;
  BundlePointer bundle = unpack_bundle(warrant);
  if (signer.key != user.key || bundle->bundle.job() != job) {
    throw Error{ErrorCode::refused, "tasks were signed for another job, or with other credentials",
                "use the credentials that started the job"};
  }
  return bundle;
}

BundlePointer RecentBundles::find(std::uint64_t task) const {
  const auto found = std::find_if(bundles_.rbegin(), bundles_.rend(),
                                  [&](const BundlePointer& bundle) { return bundle->has(task); });
  return found == bundles_.rend() ? nullptr : *found;
}

void RecentBundles::trim() {
  while (bundles_.size() > capacity) bundles_.pop_front();
}

std::string with_slot(const google::protobuf::RepeatedPtrField<std::string>& texts,
                      std::uint32_t slot) {
  return fmt::format("{}", fmt::join(texts, std::to_string(slot)));
}

}  // namespace isobar::wire
