#pragma once

#include <list>
#include <map>
#include <optional>

#include "treadle/tokenizer.h"

namespace treadle::llm {

/// The pages of one sequence, in order.
struct PageTable {
  std::vector<int32_t> pages;
  int64_t published = 0;  ///< So many of them have been offered for sharing.
  uint64_t prefix = 0;    ///< Names the tokens of those.
};

/// Lends the pages of a cache. A full page can be shared by the sequences that have the same tokens up to its end. When
/// none holds it, it stays on offer until its room is needed.
class PagePool {
 public:
  PagePool(int64_t pages, int64_t page_tokens);

  int64_t size() const { return std::ssize(pages_); }
  int64_t in_use() const { return size() - std::ssize(idle_); }

  /// Fills an empty table with the pages that hold the start of `tokens`.
  void adopt(PageTable& table, std::span<const int32_t> tokens);
  /// Adds pages to hold so many tokens, unless too few are idle.
  [[nodiscard]] bool grow(PageTable& table, int64_t tokens);
  /// Offers the full pages of `tokens`, whose keys and values are in the table.
  void publish(PageTable& table, std::span<const int32_t> tokens);
  void release(PageTable& table);

 private:
  /// The name of what comes before a page, and its own tokens.
  using Content = std::pair<uint64_t, Tokens>;
  using Offers = std::map<Content, int32_t>;

  struct Page {
    int holders = 0;
    std::list<int32_t>::iterator idle_place;
    std::optional<Offers::iterator> offer;
    uint64_t prefix = 0;  ///< Names the tokens up to its end. No name is used twice.
  };

  Content next_content(const PageTable& table, std::span<const int32_t> tokens) const;
  void hold(PageTable& table, int32_t page);

  int64_t page_tokens_;
  std::vector<Page> pages_;
  std::list<int32_t> idle_;  ///< The next to be lent first.
  Offers offers_;
  uint64_t last_prefix_ = 0;
};

}  // namespace treadle::llm
