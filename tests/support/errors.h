#pragma once

#include <string>
#include <string_view>

#include <gtest/gtest.h>

#include "treadle/error.h"

namespace treadle::testing {

template <class Kind, class Body>
::testing::AssertionResult throws(const Body& body, std::string_view fragment) {
  try {
    body();
  } catch (const Error& error) {
    const bool matches = dynamic_cast<const Kind*>(&error) != nullptr;
    if (matches && std::string_view(error.what()).find(fragment) != std::string_view::npos)
      return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << (matches ? "the message is: " : "another kind of error: ") << error.what();
  }
  return ::testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace treadle::testing

/// Expects an error of type `Kind` whose message contains `fragment`.
#define EXPECT_ERROR(statement, Kind, fragment) \
  EXPECT_TRUE(treadle::testing::throws<Kind>([&] { statement; }, fragment))
