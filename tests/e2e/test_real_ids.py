"""The ids of Llama and Qwen that engines get wrong, with those models' own tokenizers."""

from __future__ import annotations

import os
import sys
import unittest
from pathlib import Path

from program import ProgramTest
from scripted_model import write_scripted_model

MODEL_FILES = os.environ.get("TINYINFER_MODEL_FILES", "")
SKIPPED = 77  # the exit status that Meson reports as a skip

LLAMA = "llama-3.2-1b-instruct"
QWEN = "qwen3-0.6b"
GREEDY = ("--temperature", "0", "--max-num-seqs", "1")


class RealIdsTest(ProgramTest):
    def saying(self, source: str, *script: int) -> Path:
        return write_scripted_model(self.folder / source, Path(MODEL_FILES) / source, list(script))

    def test_an_id_that_the_tokenizer_lacks_has_no_text_and_can_be_sent_back(self) -> None:
        model = self.saying(QWEN, 151900)
        answer = self.generate_json(
            *GREEDY, "--prompt-ids", "151900", "--max-tokens", "2", model=model
        )
        self.assertEqual((answer["output_ids"], answer["text"]), ([151900, 151900], ""))
        for outside in ("-1", "151936"):
            result = self.attempt("generate", "--model", model, f"--prompt-ids={outside}")
            self.assert_refused(result, outside)

    def test_a_prompt_gets_one_bos_and_ids_get_none(self) -> None:
        model = self.saying(LLAMA, 128009)

        def prompt_ids(*prompt: str) -> list[int]:
            return list(self.generate_json(*GREEDY, *prompt, model=model)["prompt_ids"])

        self.assertEqual(prompt_ids("--prompt", "Hi")[:2], [128000, 128006])
        self.assertEqual(prompt_ids("--prompt", "Hi", "--raw"), [128000, 13347])
        self.assertEqual(prompt_ids("--prompt-ids", "13347"), [13347])

    def test_every_eos_id_ends_the_answer_unseen(self) -> None:
        for source, eos in ((LLAMA, 128009), (QWEN, 151643)):
            model = self.saying(source, 32, eos)  # "A" in both
            answer = self.generate_json(*GREEDY, "--prompt-ids", "5", model=model)
            self.assertEqual(answer["output_ids"], [32, eos])
            self.assertEqual((answer["text"], answer["finish_reason"]), ("A", "stop"))

    def test_a_character_of_three_tokens_is_whole_or_replaced(self) -> None:
        model = self.saying(LLAMA, 9468, 99, 247)
        for tokens, text in ((3, "\U0001f999"), (2, "\ufffd")):
            request = (*GREEDY, "--prompt-ids", "5", "--max-tokens", str(tokens))
            self.assertEqual(self.generate_json(*request, model=model)["text"], text)
            self.assertEqual(self.succeed("generate", "--model", model, *request).out, text + "\n")

    def test_the_start_of_a_stop_string_is_never_streamed(self) -> None:
        model = self.saying(LLAMA, 1171, 6307, 6437)  # "red", " green", " blue"
        request = (*GREEDY, "--prompt-ids", "5", "--stop", "een bl")
        self.assertEqual(self.succeed("generate", "--model", model, *request).out, "red gr\n")
        answer = self.generate_json(*request, model=model)
        self.assertEqual((answer["text"], answer["finish_reason"]), ("red gr", "stop"))


if __name__ == "__main__":
    if not MODEL_FILES:
        print("TINYINFER_MODEL_FILES is not set")
        sys.exit(SKIPPED)
    unittest.main()
