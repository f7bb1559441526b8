// Tells the grader what happened in a run, in a way that printing or exiting cannot imitate.
//
// The grader puts a fresh secret on standard input, and believes only lines that start with it.
#pragma once

#include <string_view>

namespace tinyinfer::test {

// Sends one line to the grader, which evidence.py reads.
void testify(std::string_view words);

}  // namespace tinyinfer::test
