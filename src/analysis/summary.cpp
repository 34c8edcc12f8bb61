#include "analysis/summary.h"

#include <algorithm>

namespace sonde {
namespace {

Breakdown break_down(const Profile& profile, std::vector<ZoneRow> zones, Summary& summary) {
  const std::optional<SortKey> by = summary.options.by;
  const auto time_ns = by == SortKey::kSelf ? &ZoneRow::self_ns : &ZoneRow::total_ns;
  std::ranges::sort(zones, [time_ns](const ZoneRow& left, const ZoneRow& right) {
    if (left.*time_ns != right.*time_ns) return left.*time_ns > right.*time_ns;
    return std::tie(left.name, left.domain) < std::tie(right.name, right.domain);
  });
  const CallTree tree = build_call_tree(profile, summary.functions);
  return {
      .samples = profile.samples,
      .weight = profile.weight,
      .functions = weigh_functions(profile, tree, summary.functions, by.value_or(SortKey::kSelf)),
      .modules = weigh_modules(tree, summary.functions),
      .zones = std::move(zones)};
}

void add_parts(const ProfileFold& profiles, std::vector<std::vector<ZoneRow>> zones,
               Summary& summary) {
  for (uint32_t part = 0; part < zones.size(); ++part) {
    const Profile profile = profiles.profile(summary.overview.profile.metric, part);
    if (profile.stacks.empty() && zones[part].empty()) continue;
    summary.parts.push_back(break_down(profile, std::move(zones[part]), summary));
    summary.parts.back().part = part;
  }
  std::ranges::stable_sort(summary.parts, std::greater{}, &Breakdown::weight);
}

}  // namespace

Summary summarize(Trace& trace, const Query& query, const SummaryOptions& options) {
  const Catalog& catalog = trace.catalog();
  Summary summary{.options = options,
                  .functions = FunctionTable(catalog, {.raw_names = query.raw_names}),
                  .site_names = SiteNames(catalog, options.group_numbers)};
  ZoneFold zones(catalog, summary.site_names, Partition::kWhole);
  MarkFold marks(catalog, summary.site_names);
  if (options.per == Partition::kWhole) {
    summary.overview = survey(trace, query, {&zones, &marks});
  } else {
    ProfileFold part_profiles(catalog, options.per);
    ZoneFold part_zones(catalog, summary.site_names, options.per);
    summary.overview = survey(trace, query, {&zones, &marks, &part_profiles, &part_zones});
    add_parts(part_profiles, std::move(part_zones).finish(), summary);
  }
  const Profile& profile = summary.overview.profile;
  summary.whole = break_down(profile, std::move(std::move(zones).finish().front()), summary);
  summary.marks = marks.finish();
  if (options.lines_of) {
    summary.line_table.emplace(catalog, Naming{.raw_names = query.raw_names, .by_line = true});
    summary.lines = weigh_lines(profile, *summary.line_table, *options.lines_of,
                                options.by.value_or(SortKey::kTotal));
  }
  return summary;
}

}  // namespace sonde
