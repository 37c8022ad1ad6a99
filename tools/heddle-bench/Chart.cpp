// The figures as bars on a logarithmic axis of speed, so that right is always better.
#include "Report.h"

#include <cmath>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

namespace heddle::bench {
namespace {

constexpr int chart_width = 1100, chart_top = 60, line_height = 18;
constexpr int level_x = 760, doubling_width = 44, max_halvings = 4, max_doublings = 6;

double x_of(double speed) {
  return level_x +
         doubling_width * std::clamp<double>(std::log2(speed), -max_halvings, max_doublings);
}

void draw_text(llvm::raw_ostream &out, double x, int y, const char *anchor, llvm::StringRef text) {
  out << llvm::formatv(R"(<text x="{0:f1}" y="{1}" text-anchor="{2}">)", x, y, anchor);
  llvm::printHTMLEscaped(text, out);
  out << "</text>\n";
}

void draw_box(llvm::raw_ostream &out, double from, double to, int y, int height, const char *fill) {
  out << llvm::formatv(R"(<rect x="{0:f1}" y="{1}" width="{2:f1}" height="{3}" fill="{4}"/>)",
                       std::min(from, to), y, std::abs(to - from), height, fill)
      << '\n';
}

void draw_figure(llvm::raw_ostream &out, const Figure &figure, double value, int y) {
  auto place = [&](double ratio) { return x_of(figure.is_cost ? 1 / ratio : ratio); };
  draw_text(out, 8, y + 12, "start", figure.title + "; " + figure.measure);
  draw_box(out, level_x, place(value), y + 2, 12,
           figure.verdict() == "missed" ? "#d9822b" : "#3b7dd8");
  if (figure.target)
    draw_box(out, place(*figure.target) - 1, place(*figure.target) + 1, y, 16, "#000");
  draw_text(out, chart_width - 8, y + 12, "end", figure.shown());
}

} // namespace

std::string chart(const std::string &caption, const std::vector<Figure> &figures) {
  std::string bars, text;
  llvm::raw_string_ostream bars_out(bars), out(text);
  int bottom = chart_top;
  for (const Figure &figure : figures) {
    if (!figure.value || figure.unit != "x") continue;
    draw_figure(bars_out, figure, *figure.value, bottom);
    bottom += line_height;
  }

  out << llvm::formatv(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" )"
                       R"(font-family="sans-serif" font-size="12">)",
                       chart_width, bottom + 8);
  draw_box(out, 0, chart_width, 0, bottom + 8, "#fff");
  draw_text(out, 8, 18, "start", caption);
  draw_text(out, 8, 36, "start",
            "Right is faster. A black mark is the target, and an orange bar has missed it.");
  for (int power = -max_halvings; power <= max_doublings; ++power) {
    double x = x_of(std::exp2(power));
    draw_box(out, x, x + 1, chart_top, bottom - chart_top, power ? "#ddd" : "#888");
    draw_text(out, x, chart_top - 6, "middle",
              (power < 0 ? "1/" : "") + std::to_string(1 << std::abs(power)));
  }
  out << bars << "</svg>\n";
  return text;
}

} // namespace heddle::bench
