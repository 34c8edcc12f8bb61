#include "report/crashes.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/stack_frames.h"
#include "base/units.h"

namespace sonde {
namespace {

FunctionTable crash_table(const Subject& subject) {
  return FunctionTable(subject.catalog(), {.raw_names = subject.query.raw_names, .by_line = true});
}

bool is_runtime_frame(const StackFrame& frame) {
  const std::string_view module = frame.function.module;
  return module.starts_with("libc.so") || module.starts_with("libstdc++.so") ||
         module.starts_with("libc++") || module.starts_with("libgcc_s.so");
}

std::string crash_title(const Subject& subject, const Crash& crash) {
  const Track& track = subject.catalog().tracks[crash.track];
  std::string text = "Crash: " + signal_name(crash.signal);
  if (crash.fault_address) text += fmt::format(" at address {:#x}", *crash.fault_address);
  text += " in " + subject.process_label(track.process);
  if (track.tid != subject.catalog().processes[track.process].pid) {
    text += ", thread " + subject.track_label(crash.track);
  }
  return text + " after " + format_duration(crash.time_ns - subject.info().start_ns);
}

// The frames from `first` on. Direct recursion takes one row.
std::vector<TableRow> frame_rows(const std::vector<StackFrame>& frames, size_t first) {
  std::vector<TableRow> rows;
  for (size_t index = first, next = first; index < frames.size(); index = next) {
    const Function& function = frames[index].function;
    while (next < frames.size() && frames[next].function == function) ++next;
    const std::string_view file = function.file.substr(function.file.rfind('/') + 1);
    TableRow row{{fmt::format("  #{}", index), std::string(function.name),
                  file.empty() ? "" : fmt::format("{}:{}", file, function.line),
                  std::string(function.module)}};
    if (frames[index].inlined) row.after_name = " (inlined)";
    if (next - index > 1) row.after_name += fmt::format(" ×{}", next - index);
    rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace

Lines crash_lines(const Screen& screen, const Subject& subject, const Crash& crash,
                  size_t max_rows) {
  FunctionTable table = crash_table(subject);
  const std::vector<StackFrame> frames = stack_frames(crash.stack, table);
  std::vector<TableRow> rows = frame_rows(frames, 0);
  if (max_rows != 0 && rows.size() > max_rows) {
    const auto own =
        static_cast<size_t>(std::ranges::find_if_not(frames, is_runtime_frame) - frames.begin());
    if (own < frames.size() && own > max_rows / 3) rows = frame_rows(frames, own - 1);
    if (rows.size() > max_rows) {
      rows.resize(std::max<size_t>(max_rows, 2));
      rows.back() = {.cells = {"…", counted(frames.size(), "frame") + " in all"},
                     .tone = Tone::kFaint};
    }
  }
  Lines lines = paragraph(screen, Tone::kAlarm, crash_title(subject, crash));
  append(lines,
         lay_out_table(
             screen,
             {{}, {"", ColumnKind::kFunction}, {"", ColumnKind::kText}, {"", ColumnKind::kText}},
             std::move(rows)));
  return lines;
}

void write_crashes(JsonWriter& json, const Subject& subject) {
  const Catalog& catalog = subject.catalog();
  FunctionTable table = crash_table(subject);
  json.list("crashes", subject.overview.crashes, [&](const Crash& crash) {
    const Track& track = catalog.tracks[crash.track];
    json.field("signal", crash.signal);
    json.field("signal_name", signal_name(crash.signal));
    json.field("pid", catalog.processes[track.process].pid);
    json.field("tid", track.tid);
    json.field("thread", track_name(catalog, track));
    json.field("time_ns", crash.time_ns - subject.info().start_ns);
    // As text, because many parsers keep only 53 bits of a number.
    std::optional<std::string> address;
    if (crash.fault_address) address = fmt::format("{:#x}", *crash.fault_address);
    json.field("fault_address", address);
    json.list("stack", stack_frames(crash.stack, table), [&](const StackFrame& frame) {
      json.field("name", frame.function.name);
      json.field("module", frame.function.module);
      json.field("file", frame.function.file);
      json.field("line", frame.function.line);
      json.field("inlined", frame.inlined);
    });
  });
}

}  // namespace sonde
