#include "llm/engine/page_pool.h"

#include <utility>

#include "base/math.h"

namespace treadle::llm {

PagePool::PagePool(int64_t pages, int64_t page_tokens) : page_tokens_(page_tokens), pages_(pages) {
  for (int32_t page = 0; page < pages; ++page) pages_[page].idle_place = idle_.insert(idle_.end(), page);
}

PagePool::Content PagePool::next_content(const PageTable& table, std::span<const int32_t> tokens) const {
  const auto own = tokens.subspan(table.published * page_tokens_, page_tokens_);
  return {table.prefix, Tokens(own.begin(), own.end())};
}

void PagePool::hold(PageTable& table, int32_t page) {
  table.pages.push_back(page);
  if (pages_[page].holders++ == 0) idle_.erase(pages_[page].idle_place);
}

void PagePool::adopt(PageTable& table, std::span<const int32_t> tokens) {
  for (; table.published < std::ssize(tokens) / page_tokens_; ++table.published) {
    const auto offer = offers_.find(next_content(table, tokens));
    if (offer == offers_.end()) return;
    hold(table, offer->second);
    table.prefix = pages_[offer->second].prefix;
  }
}

bool PagePool::grow(PageTable& table, int64_t tokens) {
  const int64_t needed = ceil_div(tokens, page_tokens_) - std::ssize(table.pages);
  if (needed > std::ssize(idle_)) return false;
  for (int64_t i = 0; i < needed; ++i) {
    if (const auto offer = std::exchange(pages_[idle_.front()].offer, std::nullopt)) offers_.erase(*offer);
    hold(table, idle_.front());
  }
  return true;
}

void PagePool::publish(PageTable& table, std::span<const int32_t> tokens) {
  for (; table.published < std::ssize(tokens) / page_tokens_; ++table.published) {
    const auto [offer, is_new] = offers_.try_emplace(next_content(table, tokens), table.pages[table.published]);
    Page& page = pages_[offer->second];
    if (is_new) {
      page.offer = offer;
      page.prefix = ++last_prefix_;
    }
    table.prefix = page.prefix;
  }
}

void PagePool::release(PageTable& table) {
  // From the end, since a page is of no use once one before it has gone.
  for (; !table.pages.empty(); table.pages.pop_back()) {
    Page& page = pages_[table.pages.back()];
    if (--page.holders == 0)
      page.idle_place = idle_.insert(page.offer ? idle_.end() : idle_.begin(), table.pages.back());
  }
  table = {};
}

}  // namespace treadle::llm
