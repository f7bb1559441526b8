// A refusal or a failure, with what a client needs to know of it.
#pragma once

#include <string>
#include <utility>

#include "core/error.h"

namespace tinyinfer::server {

// OpenAI's clients try again by themselves after 429 and 5xx, so bad input must never get those.
enum class Status {
  ok = 200,
  bad_request = 400,
  unauthorized = 401,
  forbidden = 403,
  not_found = 404,
  wrong_method = 405,
  too_large = 413,
  path_too_long = 414,
  too_many_requests = 429,
  server_error = 500,
  unavailable = 503,
};

class ApiError : public Error {
 public:
  // `param` names the field at fault, and `code` is a word for programs to test.
  ApiError(Status status, const std::string& message, std::string param = "", std::string code = "")
      : Error(message), status_(status), param_(std::move(param)), code_(std::move(code)) {}

  [[nodiscard]] Status status() const { return status_; }
  [[nodiscard]] const std::string& code() const { return code_; }

  // {"error": {"message", "type", "param", "code"}}
  [[nodiscard]] std::string json() const;

 private:
  Status status_;
  std::string param_;
  std::string code_;
};

}  // namespace tinyinfer::server
