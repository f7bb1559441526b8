// What `tinyinfer bench` found, as a table or as JSON.
#pragma once

#include <string>
#include <vector>

#include "cli/workload.h"

namespace tinyinfer::cli {

struct BenchRow {
  Workload workload;
  Measurement last;  // only its time differs from the other runs'
  std::vector<double> milliseconds;
};

struct BenchReport {
  std::string model;
  ModelConfig config;
  bool random_weights = false;
  EngineInfo engine;
  Ceilings ceilings;
  std::vector<BenchRow> rows;
};

// Each ends in a newline. The table comes in parts, so that a row can be shown once it has run.
std::string table_heading(const BenchReport& report);
std::string table_line(const BenchReport& report, const BenchRow& row);
std::string as_json(const BenchReport& report);

}  // namespace tinyinfer::cli
