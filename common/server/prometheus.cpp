#include "server/prometheus.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/utf8.h"

namespace tinyinfer::server {

Histogram::Histogram(double least, double most) {
  const long powers = std::lround(std::log10(most / least));
  for (long exponent = 0; exponent < powers; ++exponent) {
    const double power = least * std::pow(10, exponent);
    bounds_.insert(bounds_.end(), {power, 2 * power, 5 * power});
  }
  bounds_.push_back(most);
  counts_.resize(bounds_.size() + 1);
}

void Histogram::add(double value) {
  ++counts_[std::ranges::lower_bound(bounds_, value) - bounds_.begin()];
  sum_ += value;
}

MetricsPage::MetricsPage(std::string_view model_name) {
  for (const char c : repair_utf8(model_name)) {
    if (c == '"' || c == '\\' || c == '\n') {
      model_name_ += '\\';
    }
    model_name_ += c == '\n' ? 'n' : c;
  }
}

void MetricsPage::gauge(std::string_view name, std::string_view help, double value) {
  heading(name, help, "gauge");
  sample(name, value);
}

void MetricsPage::counter(std::string_view name, std::string_view help, double value) {
  heading(name, help, "counter");
  sample(name, value);
}

void MetricsPage::histogram(std::string_view name, std::string_view help,
                            const Histogram& histogram) {
  heading(name, help, "histogram");
  double count = 0;  // each bucket includes those before it
  for (std::size_t i = 0; i < histogram.counts_.size(); ++i) {
    count += static_cast<double>(histogram.counts_[i]);
    const bool is_last = i == histogram.bounds_.size();
    const std::string bound = is_last ? "+Inf" : fmt::format("{:g}", histogram.bounds_[i]);
    sample(fmt::format("{}_bucket", name), count, fmt::format(R"(,le="{}")", bound));
  }
  sample(fmt::format("{}_sum", name), histogram.sum_);
  sample(fmt::format("{}_count", name), count);
}

void MetricsPage::heading(std::string_view name, std::string_view help, std::string_view type) {
  text_ += fmt::format("# HELP tinyinfer:{0} {1}\n# TYPE tinyinfer:{0} {2}\n", name, help, type);
}

void MetricsPage::sample(std::string_view name, double value, std::string_view labels) {
  text_ +=
      fmt::format("tinyinfer:{}{{model_name=\"{}\"{}}} {}\n", name, model_name_, labels, value);
}

}  // namespace tinyinfer::server
