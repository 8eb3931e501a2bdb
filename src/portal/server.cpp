#include "portal/server.h"

#include <fmt/format.h>
#include <httplib.h>

#include "base/text.h"
#include "os/files.h"
#include "os/machine.h"
#include "pages/pages.h"
#include "portal/api.h"
#include "portal/metrics.h"

namespace isobar::portal {
namespace {

using httplib::Request;
using httplib::Response;

constexpr std::size_t request_threads = 32;
constexpr Bytes largest_body{1 << 20};

void send_answer(Response& response, const Answer& answer) {
  response.status = answer.status;
  response.set_content(answer.document, "application/json");
}

void send_page(Response& response) {
  const std::string nonce = make_secret();
  response.set_header(
      "Content-Security-Policy",
      pages::content_policy(nonce) + "; connect-src 'self'; frame-ancestors 'none'");
  response.set_content(pages::portal_page(nonce), "text/html; charset=utf-8");
}

/// The library would serve ranges, and prefer Brotli at a level that takes seconds.
void simplify(Request& request) {
  request.ranges.clear();
  const bool takes_gzip =
      request.get_header_value("Accept-Encoding").find("gzip") != std::string::npos;
  request.headers.erase("Accept-Encoding");
  if (takes_gzip) request.set_header("Accept-Encoding", "gzip");
  while (request.path.starts_with("//")) request.path.erase(0, 1);
}

bool admit(const Guard& guard, const Request& request, Response& response) {
  std::optional<Answer> refused = guard.check_source(request);
  if (!refused) refused = guard.check_token(request);
  if (!refused) return true;
  response.status = refused->status;
  if (refused->status == 401) response.set_header("WWW-Authenticate", "Bearer");
  // The page holds no data. It asks for the token, unless the browser has kept it.
  const bool is_visit = refused->status == 401 && request.path == "/";
  is_visit ? send_page(response) : send_answer(response, *refused);
  return false;
}

void route(const Request& request, Response& response) {
  constexpr std::string_view api = "/api/";
  const std::string_view method =
      request.method == "HEAD" ? std::string_view{"GET"} : request.method;
  if (request.path.starts_with(api)) {
    const std::size_t mark = request.target.find('?');
    send_answer(response, call_api(method, request.path.substr(api.size()),
                                   mark == std::string::npos ? "" : request.target.substr(mark + 1),
                                   request.body));
  } else if (method == "GET" && request.path == "/") {
    send_page(response);
  } else if (method == "GET" && request.path == "/metrics") {
    response.set_content(gather_metrics(), metrics_type);
  } else {
    send_answer(response, refusal(404, "there is no such page", "try /, /metrics or /api/hosts"));
  }
}

void tell_fault(const Request&, Response& response, const std::exception_ptr& thrown) try {
  std::rethrow_exception(thrown);
} catch (const std::exception& fault) {
  send_answer(response, refusal(500, fault.what(), "check that `isobar` lies beside `isobar-web`"));
}

std::unique_ptr<httplib::Server> make_server(const Listening& listening) {
  const std::string ip = listening.address.ip();
  if (listening.certificate_file.empty()) {
    if (ip.starts_with("127.") || ip == "::1") return std::make_unique<httplib::Server>();
    throw Error{ErrorCode::bad_input,
                fmt::format("{} is not a loopback address, so the portal needs TLS there", ip),
                "give --cert and --key, or keep it on loopback and forward the port with ssh -L"};
  }
  // These name a file that cannot be read.
  for (const std::string& file : {listening.certificate_file, listening.key_file})
    os::read_file(file);
  auto server = std::make_unique<httplib::SSLServer>(listening.certificate_file.c_str(),
                                                     listening.key_file.c_str());
  if (!server->is_valid() || SSL_CTX_check_private_key(server->ssl_context()) != 1) {
    throw Error{ErrorCode::bad_input,
                fmt::format("{} and {} are not a certificate and its key",
                            quoted(listening.certificate_file), quoted(listening.key_file)),
                "give both in PEM, the key with no password"};
  }
  SSL_CTX_set_min_proto_version(server->ssl_context(), TLS1_2_VERSION);
  return server;
}

os::Address bind_server(httplib::Server& server, const os::Address& address) {
  int listener = -1;
  // By default the library would share the port with any other program of this user.
  server.set_socket_options([&listener](int socket) {
    listener = socket;
    os::try_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  });
  if (!server.bind_to_port(address.ip(), address.port())) {
    throw Error{ErrorCode::busy, os::last_error("listen at " + address.to_string()).cause(),
                "choose another address or port with --listen"};
  }
  ::listen(listener, SOMAXCONN);  // Its own backlog of five is less than one page asks for.
  return os::Address::of_socket(listener);
}

}  // namespace

void serve(const Listening& listening, const Guard& guard,
           const std::function<void(const std::string&)>& on_ready) {
  const std::unique_ptr<httplib::Server> server = make_server(listening);
  server->new_task_queue = [] { return new httplib::ThreadPool{request_threads}; };
  // An idle connection would hold a thread, and a refused one has its body unread.
  server->set_keep_alive_max_count(1);
  server->set_tcp_nodelay(true);
  server->set_payload_max_length(largest_body.count);
  server->set_default_headers({{"Cache-Control", "no-store"},
                               {"X-Content-Type-Options", "nosniff"},
                               {"Referrer-Policy", "same-origin"}});
  server->set_exception_handler(tell_fault);
  server->set_pre_routing_handler([&](const Request& request, Response& response) {
    using enum httplib::Server::HandlerResponse;
    simplify(const_cast<Request&>(request));
    if (!admit(guard, request, response)) return Handled;
    if (request.method == "POST" && request.has_header("Content-Length")) return Unhandled;
    route(request, response);
    return Handled;
  });
  server->Post(".*", route);

  const os::Address bound = bind_server(*server, listening.address);
  on_ready(fmt::format(
      "{}://{}/", listening.certificate_file.empty() ? "http" : "https",
      bound.is_wildcard() ? fmt::format("localhost:{}", bound.port()) : bound.to_string()));
  server->listen_after_bind();
  throw os::last_error("accept a connection");
}

}  // namespace isobar::portal
