// Prometheus's text format.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tinyinfer::server {

class Histogram {
 public:
  // The buckets end at 1, 2 and 5 times each power of ten, from `least` to `most`.
  Histogram(double least, double most);

  void add(double value);

 private:
  friend class MetricsPage;

  std::vector<double> bounds_;
  std::vector<std::int64_t> counts_;  // one for each bound, and one for all that is above
  double sum_ = 0;
};

// Every name gets the prefix `tinyinfer:`, and every sample the label `model_name`.
class MetricsPage {
 public:
  explicit MetricsPage(std::string_view model_name);

  void gauge(std::string_view name, std::string_view help, double value);
  void counter(std::string_view name, std::string_view help, double value);
  void histogram(std::string_view name, std::string_view help, const Histogram& histogram);

  // For a metric with labels of its own: one heading, and then a sample for each, as `,a="b"`.
  void heading(std::string_view name, std::string_view help, std::string_view type);
  void sample(std::string_view name, double value, std::string_view labels = "");

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string model_name_;
  std::string text_;
};

}  // namespace tinyinfer::server
