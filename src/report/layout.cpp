#include "report/layout.h"

#include <algorithm>
#include <array>
#include <iterator>

#include "base/text.h"
#include "report/names.h"

namespace sonde {
namespace {

constexpr size_t kGapWidth = 2;

size_t decoration_width(const TableRow& row) {
  return display_width(row.before_name) + display_width(row.after_name);
}

// Zero for a column that has nothing to show.
std::vector<size_t> natural_widths(const std::vector<Column>& columns,
                                   const std::vector<TableRow>& rows) {
  std::vector<size_t> widths(columns.size());
  for (size_t column = 0; column < columns.size(); ++column) {
    const bool is_function = columns[column].kind == ColumnKind::kFunction;
    for (const TableRow& row : rows) {
      widths[column] = std::max(widths[column], display_width(row.cells[column]) +
                                                    (is_function ? decoration_width(row) : 0));
    }
    if (widths[column] > 0) widths[column] = std::max(widths[column], columns[column].title.size());
  }
  return widths;
}

size_t excess_width(const std::vector<size_t>& widths, size_t available) {
  size_t used = 0;
  for (const size_t width : widths) used += width > 0 ? width + kGapWidth : 0;
  return used - std::min(used, available + kGapWidth);
}

// Narrows the widest columns of `kind` first, and none to less than `floor`.
void narrow(const std::vector<Column>& columns, ColumnKind kind, size_t floor, size_t available,
            std::vector<size_t>& widths) {
  for (size_t cap = available; cap >= floor && excess_width(widths, available) > 0; --cap) {
    for (size_t column = 0; column < columns.size(); ++column) {
      if (columns[column].kind == kind) widths[column] = std::min(widths[column], cap);
    }
  }
}

std::vector<size_t> fitted_widths(const std::vector<Column>& columns, std::vector<size_t> natural,
                                  size_t available) {
  constexpr size_t kMinTextWidth = 14;
  constexpr size_t kMinWideWidth = 20;
  for (size_t shown = columns.size();; natural[--shown] = 0) {
    std::vector<size_t> widths = natural;
    narrow(columns, ColumnKind::kText, std::max(available / 5, kMinTextWidth), available, widths);
    narrow(columns, ColumnKind::kWideText, kMinWideWidth, available, widths);
    narrow(columns, ColumnKind::kFunction, kMinWideWidth, available, widths);
    narrow(columns, ColumnKind::kText, kMinTextWidth, available, widths);
    if (excess_width(widths, available) == 0) return widths;
    const auto is_name = [](const Column& column) { return column.kind != ColumnKind::kNumber; };
    if (std::ranges::find_if(columns, is_name) + 1 < columns.begin() + static_cast<int>(shown)) {
      continue;
    }
    // Only numbers and the name that they belong to are left.
    narrow(columns, columns[shown - 1].kind, 1, available, widths);
    return widths;
  }
}

std::string function_cell(const TableRow& row, std::string_view name, size_t width) {
  const size_t room = std::max(width - std::min(width, decoration_width(row)), width / 3);
  return elide(row.before_name + shorten_function_name(name, room) + row.after_name, width);
}

std::string row_line(const std::vector<Column>& columns, const std::vector<size_t>& widths,
                     const TableRow& row) {
  std::string line;
  for (size_t column = 0; column < columns.size(); ++column) {
    const size_t width = widths[column];
    if (width == 0) continue;
    const ColumnKind kind = columns[column].kind;
    const std::string text = kind == ColumnKind::kFunction
                                 ? function_cell(row, row.cells[column], width)
                                 : elide(row.cells[column], width);
    const std::string padding(width - display_width(text), ' ');
    line += kind == ColumnKind::kNumber ? padding + text : text + padding;
    line.append(kGapWidth, ' ');
  }
  line.erase(line.find_last_not_of(' ') + 1);
  return line;
}

}  // namespace

void append(Lines& lines, Lines more) { std::ranges::move(more, std::back_inserter(lines)); }

void write_lines(Output& out, const Lines& lines) {
  for (const std::string& line : lines) out.line(line);
}

void write_section(Output& out, const Lines& lines) {
  if (!lines.empty()) out.line();
  write_lines(out, lines);
}

std::string paint(const Screen& screen, Tone tone, std::string text) {
  constexpr std::array kCodes{"", "\x1b[1m", "\x1b[2m", "\x1b[33m", "\x1b[1;31m"};
  if (!screen.color || tone == Tone::kPlain) return text;
  return kCodes.at(static_cast<size_t>(tone)) + text + "\x1b[0m";
}

std::string fitted_line(const Screen& screen, Tone tone, std::string_view text) {
  return paint(screen, tone, elide(printable(text), screen.columns));
}

Lines paragraph(const Screen& screen, Tone tone, std::string_view text) {
  Lines lines;
  const std::string safe = printable(text);
  const size_t indent = display_width(safe) > screen.columns ? kGapWidth : 0;
  for (const std::string& line : wrap(safe, screen.columns - indent)) {
    lines.push_back(
        fitted_line(screen, tone, std::string(lines.empty() ? 0 : kGapWidth, ' ') + line));
  }
  return lines;
}

Lines lay_out_table(const Screen& screen, const std::vector<Column>& columns,
                    std::vector<TableRow> rows) {
  if (rows.empty()) return {};
  for (TableRow& row : rows) {
    row.cells.resize(columns.size());
    for (std::string& cell : row.cells) cell = printable(cell);
  }
  const std::vector<size_t> widths =
      fitted_widths(columns, natural_widths(columns, rows), screen.columns);

  TableRow titles;
  for (const Column& column : columns) titles.cells.emplace_back(column.title);
  Lines lines;
  if (std::string line = row_line(columns, widths, titles); !line.empty()) {
    lines.push_back(paint(screen, Tone::kStrong, std::move(line)));
  }
  for (const TableRow& row : rows) {
    lines.push_back(paint(screen, row.tone, row_line(columns, widths, row)));
  }
  return lines;
}

}  // namespace sonde
