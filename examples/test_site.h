#pragma once

#include <thread>

#include <httplib.h>

/// A web site on this host's loopback, whose numbered pages link to one another.
class TestSite {
 public:
  static constexpr std::size_t pages = 40;

  TestSite() : port_{server_.bind_to_any_port("127.0.0.1")} {
    server_.Get(R"(/(\d{1,4}))", [](const httplib::Request& request, httplib::Response& response) {
      const std::size_t page = std::stoul(request.matches[1]);
      for (const std::size_t link : {2 * page + 1, 2 * page + 2, page / 3})
        response.body += "<a href=\"/" + std::to_string(link % pages) + "\">more</a>\n";
    });
    thread_ = std::jthread{[this] { server_.listen_after_bind(); }};
    while (!server_.is_running()) std::this_thread::yield();
  }
  ~TestSite() { server_.stop(); }

  int port() const { return port_; }

 private:
  httplib::Server server_;
  int port_;
  std::jthread thread_;
};
