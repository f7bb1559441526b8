#include "server/live/page_routes.h"

#include <filesystem>
#include <map>

#include "server/live/page_files.h"

namespace tinyinfer::server {
namespace {

// The browser then loads nothing from elsewhere, and would run no script that slipped into the
// page.
constexpr const char* kContentPolicy =
    "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'";

HttpResponse respond_with(const PageFile& file) {
  const std::map<std::string, std::string> types = {{".css", "text/css"},
                                                    {".html", "text/html"},
                                                    {".js", "text/javascript"},
                                                    {".svg", "image/svg+xml"}};
  const std::string extension = std::filesystem::path(file.name).extension();
  return {.content_type = types.at(extension) + "; charset=utf-8",
          .body = std::string(file.content),
          .headers = {{"Cache-Control", "no-cache"},
                      {"Content-Security-Policy", kContentPolicy},
                      {"X-Content-Type-Options", "nosniff"}}};
}

}  // namespace

void add_page_routes(std::vector<Route>& routes, LiveView& view, EngineThread& engine) {
  // The files are open to all, since it is the page that asks its user for the key.
  for (const PageFile& file : page_files()) {
    const std::string path = file.name == "index.html" ? "/" : "/page/" + std::string(file.name);
    const auto answer = [response = respond_with(file)](const HttpRequest&) { return response; };
    routes.push_back({"GET", path, answer, /*open=*/true});
  }
  const auto live = [&](const HttpRequest&) {
    return HttpResponse{.body = view.frame(engine), .headers = {{"Cache-Control", "no-store"}}};
  };
  routes.push_back({"GET", "/live", live});
}

}  // namespace tinyinfer::server
