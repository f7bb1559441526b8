#include "core/engine_view.h"

#include <cstddef>

namespace tinyinfer {

std::vector<BlockUse> block_uses(const PoolView& pool) {
  std::vector<BlockUse> uses(pool.cached.size());
  for (std::size_t block = 0; block < uses.size(); ++block) {
    uses[block].state = pool.cached[block] ? BlockState::cached : BlockState::free;
  }
  for (const PoolView::Table& table : pool.tables) {
    for (const std::int32_t block : table.blocks) {
      BlockUse& use = uses.at(block);
      if (use.users == 0) {
        use.owner = table.request;
      }
      ++use.users;
      use.state = use.users == 1 ? BlockState::owned : BlockState::shared;
    }
  }
  return uses;
}

}  // namespace tinyinfer
