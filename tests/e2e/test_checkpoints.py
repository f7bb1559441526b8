"""One model, saved in each of the ways that people have it, gives one answer."""

from __future__ import annotations

import unittest
from pathlib import Path
from typing import Any

from checkpoint_edits import (
    WEIGHTS,
    convert_weights,
    edit_json,
    edit_tensors,
    move_into_cache,
    read_json,
    split_into_shards,
)
from program import QUESTION, SUM, ProgramTest
from weights_file import read_safetensors


class CheckpointTest(ProgramTest):
    original: Any = None  # pocket's own answer

    def setUp(self) -> None:
        super().setUp()
        self.model = self.copy_pocket()
        if CheckpointTest.original is None:
            CheckpointTest.original = self.answer_of("pocket")

    def answer_of(self, model: str | Path) -> Any:
        return self.generate_json("--prompt", QUESTION, model=model)

    def assert_same_answer(self, model: str | Path) -> None:
        """To the last bit of each log-probability."""
        self.assertEqual(self.answer_of(model), self.original)

    def test_shards(self) -> None:
        split_into_shards(self.model)
        self.assert_same_answer(self.model)

    def test_f32_weights_whatever_the_config_calls_them(self) -> None:
        convert_weights(self.model, "F32")
        self.assert_same_answer(self.model)

    def test_f16_weights(self) -> None:
        convert_weights(self.model, "F16")  # which rounds the smallest ones
        answer = self.answer_of(self.model)
        self.assertEqual(answer["output_ids"], SUM["output_ids"])
        self.assert_logprobs(answer["logprobs"], SUM["logprobs"])

    def test_an_output_matrix_that_is_stored_tied_or_untied(self) -> None:
        embedding = read_safetensors(self.model / WEIGHTS)["model.embed_tokens.weight"]
        edit_tensors(self.model, {"lm_head.weight": embedding})
        for tied in (True, False):
            edit_json(self.model / "config.json", tie_word_embeddings=tied)
            self.assert_same_answer(self.model)

    def test_the_config_as_transformers_5_spells_it(self) -> None:
        config = read_json(self.model / "config.json")
        edit_json(
            self.model / "config.json",
            rope_parameters={**config["rope_scaling"], "rope_theta": config["rope_theta"]},
            rope_scaling=None,
            rope_theta=None,
            dtype=config["torch_dtype"],
            torch_dtype=None,
        )
        self.assert_same_answer(self.model)

    def move_template_to_its_own_file(self) -> None:
        config = self.model / "tokenizer_config.json"
        (self.model / "chat_template.jinja").write_text(read_json(config)["chat_template"] + "\n")
        edit_json(config, chat_template=None)

    def test_the_template_in_its_own_file(self) -> None:
        self.move_template_to_its_own_file()
        self.assert_same_answer(self.model)

    def test_every_text_file_with_a_byte_order_mark_and_crlf(self) -> None:
        self.move_template_to_its_own_file()
        split_into_shards(self.model)
        for path in [*self.model.glob("*.json"), self.model / "chat_template.jinja"]:
            path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
        self.assert_same_answer(self.model)

    def test_a_snapshot_in_the_hub_cache_by_folder_and_by_name(self) -> None:
        split_into_shards(self.model)
        self.assert_same_answer(move_into_cache(self.model, Path(self.env["HF_HOME"])))
        self.assert_same_answer("owner/model")

    def test_a_path_with_spaces_braces_and_other_scripts(self) -> None:
        name = "my {0} модель 模型 نموذج"
        self.model.rename(self.folder / name)
        self.assert_same_answer(f"{name}/")

    def test_other_formats_beside_the_safetensors_are_left_alone(self) -> None:
        for name in ("model.gguf", "pytorch_model.bin", "training_args.bin"):
            (self.model / name).touch()
        self.assert_same_answer(self.model)


if __name__ == "__main__":
    unittest.main()
