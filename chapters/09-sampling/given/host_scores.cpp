#include "09-sampling/given/host_scores.h"

#include <cstddef>
#include <span>

namespace tinyinfer {
namespace {

template <typename T>
void queue_copy(const T* device, std::size_t count, std::span<T> host, cudaStream_t stream) {
  require(count <= host.size(), "{} scores do not fit in room for {}", count, host.size());
  if (count > 0) {
    check(cudaMemcpyAsync(host.data(), device, sizeof(T) * count, cudaMemcpyDeviceToHost, stream),
          "downloading log-probabilities");
  }
}

}  // namespace

HostScores::HostScores(int max_rows)
    : logprobs_(max_rows), top_(static_cast<std::size_t>(max_rows) * kMaxTopLogprobs) {}

void HostScores::download(const Sampled& sampled, cudaStream_t stream) {
  rows_ = sampled.logprobs.size;
  top_count_ = sampled.top.cols;
  queue_copy(sampled.logprobs.data, rows_, logprobs_.span(), stream);
  queue_copy(sampled.top.data, static_cast<std::size_t>(rows_) * top_count_, top_.span(), stream);
}

ScoredToken HostScores::row(int index) const {
  if (index >= rows_) {
    return {};
  }
  const auto top = top_.span().subspan(static_cast<std::size_t>(index) * top_count_, top_count_);
  return {.logprob = logprobs_.span()[index], .top = {top.begin(), top.end()}};
}

}  // namespace tinyinfer
