"""Faults of other servers that come from the KV cache's limits, on the real engine."""

from __future__ import annotations

import json
import shutil
import unittest

from server_case import BLOCK, CASES, CHAT, COMPLETIONS, POCKET, ServerCase

SUM = CASES[0]


def ids(count: int) -> list[int]:
    return [10 + index % 700 for index in range(count)]


class PitfallTest(ServerCase):
    def serve_pocket(self, *flags: str, context: int = 512) -> None:
        model = shutil.copytree(POCKET, self.new_folder() / "pocket")
        config = json.loads((model / "config.json").read_text())
        config["max_position_embeddings"] = context
        (model / "config.json").write_text(json.dumps(config))
        self.serve("--model", model, "--max-num-seqs", "1", *flags)

    def assert_too_long(self, prompt: list[int], max_tokens: int) -> None:
        reply = self.server.ask(COMPLETIONS, {"prompt": prompt, "max_tokens": max_tokens})
        self.assertEqual(self.assert_error(reply, 400)["code"], "context_length_exceeded")

    def assert_still_serves(self) -> None:
        self.assertEqual(self.answer(COMPLETIONS, prompt=SUM["prompt_ids"]), (SUM["text"], "stop"))
        self.server.wait_until_idle()

    def test_pitfall_3_a_request_that_would_outgrow_the_pool(self) -> None:
        self.serve_pocket("--num-gpu-blocks-override", "2")
        self.assert_too_long(ids(2 * BLOCK), max_tokens=4)
        # With no max_tokens, an answer grows until the pool is full.
        reply = self.post(CHAT, messages=SUM["messages"], ignore_eos=True)
        self.assertEqual(reply["choices"][0]["finish_reason"], "length")
        self.assertEqual(reply["usage"]["total_tokens"], 2 * BLOCK)
        self.assert_still_serves()

    def test_pitfall_4_a_prompt_within_the_context_but_larger_than_the_pool(self) -> None:
        pool = ("--num-gpu-blocks-override", str(128 // BLOCK))
        with self.assertRaisesRegex(RuntimeError, "room for only 128 tokens"):
            self.serve_pocket(*pool, "--max-model-len", "1024", context=1024)
        self.serve_pocket(*pool, context=1024)
        self.assert_too_long(ids(300), max_tokens=1)
        self.assertEqual(self.post(COMPLETIONS, prompt=ids(5))["usage"]["prompt_tokens"], 5)

    def test_pitfall_7_a_cached_prompt_is_still_scored(self) -> None:
        self.serve_pocket()
        request = {"prompt": ids(2 * BLOCK + 3), "max_tokens": 1}
        first = self.choice(COMPLETIONS, **request, echo=True, logprobs=1)
        for _ in range(2):  # to fill the cache, and to see that it is filled
            usage = self.post(COMPLETIONS, **request)["usage"]
        self.assertEqual(usage["prompt_tokens_details"]["cached_tokens"], 2 * BLOCK)
        second = self.choice(COMPLETIONS, **request, echo=True, logprobs=1)
        self.assertEqual(first, second)
        none, *scores = second["logprobs"]["token_logprobs"]
        self.assertIsNone(none)
        self.assertEqual(len(scores), 2 * BLOCK + 3)
        self.assertLessEqual(max(scores), 0)

    def test_pitfall_11_a_prompt_that_fills_the_context(self) -> None:
        self.serve_pocket("--max-model-len", str(4 * BLOCK))
        self.assert_too_long(ids(4 * BLOCK), max_tokens=2)
        self.assert_too_long(ids(4 * BLOCK - 1), max_tokens=2)
        for max_tokens in (2, 1, 0):
            prompt = ids(4 * BLOCK - max_tokens)
            reply = self.post(COMPLETIONS, prompt=prompt, max_tokens=max_tokens, ignore_eos=True)
            self.assertEqual(reply["choices"][0]["finish_reason"], "length")
            self.assertEqual(reply["usage"]["total_tokens"], 4 * BLOCK)
        self.assert_still_serves()

    def test_pitfall_24_a_client_that_leaves_while_queued_in_prefill_or_in_decode(self) -> None:
        # With one row a step, neither the long prompt nor the long answer could end meanwhile.
        self.serve_pocket("--max-num-batched-tokens", "1", context=100_000)
        long_prompt = {"prompt": ids(99_000)}
        long_answer = {"prompt": ids(1), "max_tokens": 99_000, "ignore_eos": True}
        for stream in (False, True):
            prefilling = self.server.send(COMPLETIONS, {**long_prompt, "stream": stream})
            self.server.wait_for(num_requests_running=1)
            queued = self.server.send(COMPLETIONS, {**long_answer, "stream": stream})
            self.server.wait_for(num_requests_waiting=1)
            queued.close()
            self.server.wait_for(num_requests_running=1, num_requests_waiting=0)
            prefilling.close()
            self.server.wait_until_idle()

            decoding = self.server.send(COMPLETIONS, {**long_answer, "stream": stream})
            self.server.wait_for(time_to_first_token_seconds_count=1 + stream)
            decoding.close()
            self.server.wait_until_idle()
        self.assertEqual(self.server.metrics()["request_success_total abort"], 6)
        self.assert_still_serves()


if __name__ == "__main__":
    unittest.main()
