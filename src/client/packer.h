#pragma once

#include "client/sponsor.h"

namespace isobar::client {

/// Turns tasks into signed bundles, and their inputs into wares.
class Packer {
 public:
  Packer(Client& client, Sponsor& sponsor) : client_{client}, sponsor_{sponsor} {}

  std::uint64_t packed() const { return packed_; }

  void add_inputs(const std::vector<std::string>& sources, const std::vector<std::string>& command,
                  google::protobuf::RepeatedPtrField<wire::FarmInput>& inputs);
  void pack(const std::vector<FarmTask>& tasks, wire::JobNote& note);
  void release();

 private:
  static constexpr std::size_t most_remembered_wares = 1 << 14;

  void stock(std::vector<std::string> sources);
  wire::FarmTask encode(const FarmTask& task);

  Client& client_;
  Sponsor& sponsor_;
  wire::Warrant permit_;
  std::map<std::string, wire::Ware> wares_;
  std::map<std::vector<std::string>, wire::Ware> samples_;  // One for each set of holders.
  std::uint64_t packed_ = 0;
};

}  // namespace isobar::client
