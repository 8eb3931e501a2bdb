// The web crawler of the paper on RoCl and meμ: a domain of robots, each with three tasks, around
// one mailbox of pending pages. Every robot has a mirror of the test site on its own host.
#include <iostream>
#include <set>
#include <sstream>

#include <isobar/runtime.h>

#include "test_site.h"

using namespace isobar::runtime;

void robot(Context& context) {
  const TestSite site;
  const Address master = context.family().parent;
  const auto pending = context.receive().body.as<Address>();

  // Each page belongs to one robot, which lets it through once.
  const Task spread{context, [&](Mailbox& own) {
                      for (std::set<std::string> seen{"/0"};;) {
                        const Message link = own.receive();
                        if (seen.emplace(link.body.text()).second) own.post(pending, 0, link.body);
                      }
                    }};
  const std::vector<Address> spreaders = Team{context}.collect(spread.address());

  const Task parse{context, [&](Mailbox& own) {
                     while (true) {
                       std::istringstream page{std::string{own.receive().body.text()}};
                       std::string report;
                       page >> report;
                       for (std::string word; page >> word;) {
                         if (!word.starts_with("href=\"")) continue;
                         const std::string link = word.substr(6, word.find('"', 6) - 6);
                         own.send(spreaders[std::hash<std::string>{}(link) % spreaders.size()], 0,
                                  link);
                         report += " " + link;
                       }
                       own.send(master, 0, report);
                     }
                   }};

  const Task download{context, [&](Mailbox& own) {
                        for (httplib::Client web{"127.0.0.1", site.port()};;) {
                          const std::string path{context.take(pending).body.text()};
                          const httplib::Result page = web.Get(path);
                          own.send(parse.address(), 0, path + " " + (page ? page->body : ""));
                        }
                      }};
  context.receive();
}

int main() try {
  Context context;
  if (context.has_family()) return robot(context), 0;

  const Mailbox pending{context, {.name = "pending"}};
  Operons crawling{context, {.count = 3}, {.name = "crawling"}};
  for (const Address& each : crawling.addresses()) context.watch(each);
  context.send(crawling.address(), 0, pending.address());
  context.send(pending.address(), 0, "/0");

  std::set<std::string> linked{"/0"};
  std::multiset<std::string> crawled;
  while (!std::ranges::includes(crawled, linked)) {
    const Message message = context.receive();
    if (message.tag == end_notice) return std::cerr << message.body.text() << '\n', 1;
    std::istringstream report{std::string{message.body.text()}};
    std::string path;
    report >> path;
    crawled.insert(path);
    while (report >> path) linked.insert(path);
  }
  context.send(crawling.address(), 0, "stop");
  crawling.wait();
  std::cout << crawled.size() << " pages\n";
  return crawled.size() == TestSite::pages ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
