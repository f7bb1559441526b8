// The CUDA graphs of the tuned path. A graph has a fixed number of rows, so there are many, and a
// batch is padded to the next one's size.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "08-batching/given/batch_buffers.h"
#include "11-fast-decode/graphs.h"

namespace tinyinfer {

class StepGraphs {
 public:
  // Records the step for a batch of this shape. Nothing runs.
  using Record = std::function<std::unique_ptr<Graph>(const PackedBatch&)>;

  // For steps in which every sequence decodes.
  void add_decodes(SchedulerLimits limits, const Record& record);

  // For steps that are one short prompt, or the end of a long one. Their padding rows belong to no
  // sequence, which only the wide step allows.
  void add_prompts(SchedulerLimits limits, const Record& record);

  // Leaves a batch alone if there is no graph for it.
  void pad(PackedBatch& packed) const;

  // The graph for a batch that has been through pad(), or null.
  [[nodiscard]] Graph* find(const Batch& batch) const;

 private:
  using ByRows = std::map<int, std::unique_ptr<Graph>>;
  ByRows decodes_;
  ByRows prompts_;
};

}  // namespace tinyinfer
