// Prints each zone's beginning and each instant of a trace, with the details that no command shows.

#include <iostream>

#include "formats/open.h"

namespace sonde {
namespace {

class EventPrinter final : public EventSink {
 public:
  explicit EventPrinter(const Catalog& catalog) : catalog_(catalog) {}

  void consume(const TrackBatch& batch) override {
    for (size_t row = 0; row < batch.zones.size(); ++row) {
      const ZoneEdge edge = batch.zones.edge[row];
      if (edge.is_begin()) print("zone", edge.site(), row, batch.zones.arguments);
    }
    for (size_t row = 0; row < batch.instants.size(); ++row) {
      print("instant", batch.instants.site[row], row, batch.instants.arguments);
    }
  }

 private:
  void print(std::string_view kind, SiteId id, size_t row, const std::vector<Argument>& arguments) {
    const Site& site = catalog_.sites[id];
    std::cout << kind << ' ' << catalog_.text(site.domain) << ':' << catalog_.text(site.name);
    if (site.color_argb != 0) std::cout << " #" << std::hex << site.color_argb << std::dec;
    for (const Argument& argument : arguments) {
      if (argument.row != row) continue;
      std::cout << ' ' << catalog_.text(argument.key) << '=';
      std::visit([this](auto value) { print_value(value); }, argument.value);
    }
    if (site.line != 0) std::cout << " at " << catalog_.text(site.file) << ':' << site.line;
    std::cout << '\n';
  }

  void print_value(StringId text) { std::cout << catalog_.text(text); }
  void print_value(auto number) { std::cout << number; }

  const Catalog& catalog_;
};

}  // namespace
}  // namespace sonde

int main(int argc, char** argv) {
  const sonde::OpenedTrace opened = sonde::open_trace(argc > 1 ? argv[1] : "");
  sonde::EventPrinter printer(opened.trace->catalog());
  opened.trace->replay(printer, {});
}
