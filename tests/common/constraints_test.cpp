// The answers to a compiler that fails. A real one is busy only for a moment, too short to test.
#include "api/constraints.h"

#include <catch2/catch_test_macros.hpp>

#include "api/answer_form.h"
#include "api/served_model.h"

namespace tinyinfer::api {
namespace {

template <typename Failure>
class FailingCompiler : public grammar::Compiler {
 public:
  std::shared_ptr<const Constraint> compile(const grammar::AnswerRules& /*rules*/) override {
    throw Failure("the compiler's own words");
  }
};

template <typename Failure>
ApiError answer_to() {
  Constraints constraints(std::make_unique<FailingCompiler<Failure>>());
  try {
    constraints.make({.is_json = true, .schema = "{}"}, ServedModel{});
  } catch (const ApiError& error) {
    return error;
  }
  return {Status::ok, "no error"};
}

TEST_CASE("a busy compiler gives the status after which a client tries again") {
  const ApiError answer = answer_to<grammar::CompilerBusy>();
  CHECK(static_cast<int>(answer.status()) == 429);
  CHECK(answer.code() == "compiler_busy");
  CHECK(std::string(answer.what()) == "the compiler's own words");
}

TEST_CASE("a compiler that cannot work at all is not taken for a busy one") {
  const ApiError answer = answer_to<Error>();
  CHECK(static_cast<int>(answer.status()) == 501);
  CHECK(std::string(answer.what()) == "the compiler's own words");
}

}  // namespace
}  // namespace tinyinfer::api
