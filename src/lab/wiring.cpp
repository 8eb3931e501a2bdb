#include "lab/wiring.h"

#include <algorithm>
#include <fstream>
#include <map>

#include <fmt/format.h>

#include "base/text.h"
#include "execution/process.h"
#include "lab/delay_line.h"
#include "lab/namespaces.h"

namespace isobar::lab {
namespace {

constexpr std::string_view drop_udp =
    "table inet lab { chain in { type filter hook input priority 0; meta l4proto udp drop; }; }";

// What comes in unasked is dropped in silence, as most routers do.
constexpr std::string_view masquerade = R"(table ip lab_nat {
  chain out { type nat hook postrouting priority 100; iifname "switch" oifname "link*" masquerade; }
  chain through { type filter hook forward priority 0; iifname "link*" oifname "switch" ct state new drop; }
})";

/// The commands to run on one network.
struct Script {
  std::string ip = "link set lo up\n";
  std::string tc;
  std::string nft;
};

void set_sysctl(const std::string& name, std::string_view value) {
  std::ofstream{"/proc/sys/net/" + name} << value;
}

std::string link_address(std::size_t link, bool at_far_end) {
  return fmt::format("10.255.{}.{}", link / 64, link % 64 * 4 + (at_far_end ? 2 : 1));
}

class Wiring {
 public:
  explicit Wiring(const Description& lab) : lab_{lab} {
    for (std::size_t site = 0; site < lab.sites.size(); ++site) add_site(site);
    for (std::size_t link = 0; link < lab.links.size(); ++link) add_link(link);
    for (std::size_t site = 0; site < lab.sites.size(); ++site) add_routes_to(site);
  }

  void apply() const {
    set_sysctl("ipv6/conf/default/disable_ipv6", "1");
    for (const auto& [name, script] : scripts_) {
      create_network(name);
      on_network(name, [] {
        set_sysctl("ipv6/conf/default/disable_ipv6", "1");
        set_sysctl("ipv4/ip_forward", "1");
        set_sysctl("ipv4/conf/all/rp_filter", "0");
        set_sysctl("ipv4/conf/default/rp_filter", "0");
      });
    }
    execution::run_tool({"ip", "-batch", "-"}, cables_);
    for (const auto& entry : scripts_) {
      on_network(entry.first, [&] {
        execution::run_tool({"ip", "-batch", "-"}, entry.second.ip);
        if (!entry.second.tc.empty()) execution::run_tool({"tc", "-batch", "-"}, entry.second.tc);
        const std::string rules =
            fmt::format("{}\n{}\n", entry.second.nft, lab_.blocks_udp ? drop_udp : "");
        if (!trim(rules).empty()) execution::run_tool({"nft", "-f", "/dev/stdin"}, rules);
      });
    }
    for (std::size_t link = 0; link < lab_.links.size(); ++link) {
      const LinkSpec& spec = lab_.links[link];
      if (needs_line(spec))
        start_delay_line(fmt::format("near{}", link), fmt::format("far{}", link), spec.delay,
                         spec.loss);
    }
  }

 private:
  static bool needs_line(const LinkSpec& link) { return link.delay > 0s || link.loss > 0; }

  /// The bucket holds 2 ms, enough to ride out a late timer and too little to flatter a probe.
  void shape(Script& script, const std::string& device, Bandwidth rate) const {
    if (!rate.is_limited()) return;
    script.tc +=
        fmt::format("qdisc add dev {} root tbf rate {:.0f}bit burst {} latency {:.0f}us\n", device,
                    rate.bits_per_second,
                    std::max<std::uint64_t>(5000, (rate * Seconds{2ms}).count), lab_.queue / 1us);
  }

  void add_site(std::size_t index) {
    const SiteSpec& site = lab_.sites[index];
    Script& router = scripts_[site.name];
    router.ip += fmt::format(
        "link add switch type bridge\naddress add 10.{}.0.1/24 dev switch\nlink set switch up\n",
        index + 1);
    if (site.is_behind_nat) router.nft = masquerade;
    // Loss has to strike single packets, not the large ones that offloading makes.
    const bool is_lossy =
        std::ranges::any_of(lab_.links, [](const LinkSpec& link) { return link.loss > 0; });
    for (std::size_t number = 2; const HostSpec& host : site.hosts) {
      const std::string port = fmt::format("port{}", number);
      cables_ += fmt::format("link add eth0 netns {} {} type veth peer name {} netns {}\n",
                             host.name, is_lossy ? "gso_max_segs 1" : "", port, site.name);
      router.ip += fmt::format("link set {} master switch up\n", port);
      shape(router, port, host.receive_rate);
      Script& own = scripts_[host.name];
      own.ip += fmt::format(
          "address add 10.{0}.0.{1}/24 dev eth0\nlink set eth0 up\nroute add default via "
          "10.{0}.0.1\n",
          index + 1, number++);
      if (!lab_.congestion.empty()) {
        own.ip += fmt::format(
            "route change default via 10.{0}.0.1 congctl lock {1}\n"
            "route replace 10.{0}.0.0/24 dev eth0 congctl lock {1}\n",
            index + 1, lab_.congestion);
      }
      shape(own, "eth0", host.send_rate);
    }
  }

  void add_link(std::size_t index) {
    const LinkSpec& link = lab_.links[index];
    const std::string device = fmt::format("link{}", index + 1);
    const std::string& from = lab_.sites[link.from].name;
    const std::string& to = lab_.sites[link.to].name;
    if (needs_line(link)) {
      for (const auto& [site, end] : {std::pair{from, "near"}, {to, "far"}}) {
        cables_ +=
            fmt::format("link add {0} netns {1} type veth peer name {2}{3}\nlink set {2}{3} up\n",
                        device, site, end, index);
      }
    } else {
      cables_ += fmt::format("link add {0} netns {1} type veth peer name {0} netns {2}\n", device,
                             from, to);
    }
    for (const bool at_far_end : {false, true}) {
      Script& router = scripts_[at_far_end ? to : from];
      router.ip += fmt::format("address add {0}/30 dev {1}\nlink set {1} up\n",
                               link_address(index, at_far_end), device);
      if (!link.is_half_duplex) shape(router, device, at_far_end ? link.reverse_rate : link.rate);
    }
    if (link.is_half_duplex) share_both_ways(scripts_[from], device, link.rate);
  }

  /// Both directions go through one queue, on a device of its own.
  void share_both_ways(Script& router, const std::string& device, Bandwidth rate) const {
    const std::string medium = device + "air";
    router.ip += fmt::format("link add {0} type ifb\nlink set {0} up\n", medium);
    shape(router, medium, rate);
    router.tc += fmt::format("qdisc add dev {} clsact\n", device);
    for (const char* direction : {"ingress", "egress"}) {
      router.tc += fmt::format(
          "filter add dev {} {} protocol ip u32 match u32 0 0 action mirred egress redirect dev "
          "{}\n",
          device, direction, medium);
    }
  }

  /// Those that a site behind NAT shows to the others.
  std::vector<std::string> public_addresses_of(std::size_t site) const {
    std::vector<std::string> addresses;
    for (std::size_t link = 0; link < lab_.links.size() && lab_.sites[site].is_behind_nat; ++link) {
      if (lab_.links[link].from == site || lab_.links[link].to == site)
        addresses.push_back(link_address(link, lab_.links[link].to == site));
    }
    return addresses;
  }

  void add_routes_to(std::size_t destination) {
    const auto routes = lab_.routes_to(destination);
    for (std::size_t site = 0; site < routes.size(); ++site) {
      if (const std::optional<std::size_t> link = routes[site]) {
        const std::string next = link_address(*link, lab_.links[*link].from == site);
        std::string& script = scripts_[lab_.sites[site].name].ip;
        script += fmt::format("route add 10.{}.0.0/24 via {}\n", destination + 1, next);
        for (const std::string& address : public_addresses_of(destination))
          script += fmt::format("route add {}/32 via {}\n", address, next);
      }
    }
  }

  const Description& lab_;
  std::map<std::string, Script> scripts_;
  std::string cables_ = "link set lo up\n";
};

}  // namespace

void wire_up(const Description& lab) { Wiring{lab}.apply(); }

}  // namespace isobar::lab
