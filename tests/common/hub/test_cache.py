"""What ends up in the cache, and when the cache alone is enough."""

from __future__ import annotations

import fcntl
import json
import shutil
from pathlib import Path

from hub_case import ERROR, FILES, NETWORK_ERROR, WEIGHTS, WEIGHTS_HASH, HubCase
from mock_hub import Reply, Request, etag_of

INDEX = "model.safetensors.index.json"
SMALL_FILES = {name: body for name, body in FILES.items() if name != WEIGHTS}


def index_of(*shards: object) -> bytes:
    return json.dumps({"weight_map": {f"t{i}": name for i, name in enumerate(shards)}}).encode()


class NameTest(HubCase):
    def test_a_folder_wins_over_a_hub_name(self) -> None:
        (self.home / "owner/model").mkdir(parents=True)
        self.assertEqual(self.resolve(), Path("owner/model"))
        self.assertEqual(self.hub.front.requests, [])

    def test_a_mistyped_folder_is_not_looked_for_on_the_hub(self) -> None:
        for name in [
            "",
            "pocekt",
            "./model",
            "../model",
            "/model",
            "a/b/c",
            "a/",
            "a b/c",
            "a--b/c",
        ]:
            with self.subTest(name):
                self.assert_fails(ERROR, f"there is no folder '{name}'", name)
        self.assertEqual(self.hub.front.requests, [])

    def test_a_file_is_not_a_model(self) -> None:
        (self.home / WEIGHTS).touch()
        self.assert_fails(ERROR, "give the model's folder", WEIGHTS)


class LayoutTest(HubCase):
    def test_the_layout_is_the_standard_one(self) -> None:
        folder = self.resolve()
        self.assertEqual(folder, self.repo / "snapshots" / self.hub.main)
        self.assert_holds(folder, FILES)
        self.assertEqual((self.repo / "refs/main").read_text(), self.hub.main)
        self.assertTrue((self.repo / ".no_exist" / self.hub.main / "chat_template.jinja").is_file())
        for name, body in FILES.items():
            self.assertEqual((folder / name).readlink(), Path("../../blobs", etag_of(name, body)))
        self.assertFalse(self.partial.exists())

    def test_the_variables_choose_the_cache_in_order(self) -> None:
        env = {}
        for variable, below in [
            ("XDG_CACHE_HOME", "huggingface/hub"),
            ("HF_HOME", "hub"),
            ("HUGGINGFACE_HUB_CACHE", ""),
            ("HF_HUB_CACHE", ""),
        ]:
            env[variable] = f"~/{variable}"
            folder = self.resolve("owner/model", "tokenizer", **env)
            self.assertEqual(folder.parents[2], self.home / variable / below)

    def test_a_cache_that_cannot_be_written_is_named(self) -> None:
        (self.home / "file").touch()
        self.assert_fails(ERROR, str(self.home / "file"), HF_HOME=str(self.home / "file"))

    def test_the_tokenizer_comes_without_the_weights(self) -> None:
        folder = self.resolve(needed="tokenizer")
        self.assert_holds(folder, {name: FILES[name] for name in FILES if "tokenizer" in name})
        self.assert_fails(NETWORK_ERROR, "offline mode", HF_HUB_OFFLINE="1")
        self.assert_holds(self.resolve(), FILES)

    def test_optional_files_may_be_absent_or_empty(self) -> None:
        files = {name: FILES[name] for name in ["config.json", "tokenizer.json", WEIGHTS]}
        files["chat_template.jinja"] = b""
        self.hub.push(files)
        self.assert_holds(self.resolve(), files)

    def test_a_model_without_safetensors_is_refused(self) -> None:
        self.hub.push(SMALL_FILES)
        self.assert_fails(ERROR, "has no model.safetensors; use a release of the model that has")

    def test_a_repository_of_gguf_files_is_refused(self) -> None:
        self.hub.push({"model.gguf": b"GGUF"})
        self.assert_fails(ERROR, "for GGUF files or an adapter use the model that they were made")

    def test_an_unsupported_model_is_refused_before_its_weights_are_fetched(self) -> None:
        self.hub.push({**FILES, "config.json": b'{"model_type": "gemma2"}'})
        self.assert_fails(ERROR, '"gemma2", which is not supported')
        self.assertEqual(self.hub.storage.requests, [])

    def test_so_is_one_whose_scheme_is_in_a_file_of_its_own(self) -> None:
        self.hub.push({**FILES, "hf_quant_config.json": b'{"quantization": {"quant_algo": "FP8"}}'})
        self.assert_fails(ERROR, "modelopt is not supported")
        self.assertEqual(self.hub.storage.requests, [])

    def test_shards(self) -> None:
        shards = {"a.safetensors": b"first", "b.safetensors": b"second"}
        files = {**SMALL_FILES, **shards, INDEX: index_of(*shards, *shards)}
        self.hub.push(files)
        folder = self.resolve()
        self.assert_holds(folder, files)
        self.assertEqual(self.resolve(HF_HUB_OFFLINE="1"), folder)
        (folder / "b.safetensors").unlink()
        self.assert_fails(NETWORK_ERROR, "offline mode", HF_HUB_OFFLINE="1")

    def test_a_bad_shard_index_is_refused(self) -> None:
        for index, message in [
            (index_of("../a.safetensors"), "not a plain file name"),
            (index_of(str(self.home / "a.safetensors")), "not a plain file name"),
            (index_of("a?b.safetensors"), "not a plain file name"),
            (index_of(7), "not a plain file name"),
            (index_of("lost.safetensors"), "has no lost.safetensors"),
            (b"[]", "has no weight_map"),
            (b"{", "not valid JSON"),
        ]:
            with self.subTest(index):
                self.hub.push({**SMALL_FILES, INDEX: index})
                self.assert_fails(ERROR, message)

    def test_a_push_during_the_download_does_not_mix_versions(self) -> None:
        def push(_: Request, reply: Reply) -> Reply:
            self.hub.push({name: b"newer" for name in FILES})
            return reply

        self.hub.fault = push
        self.assert_holds(self.resolve(), FILES)


class ReuseTest(HubCase):
    def test_a_whole_model_asks_nothing_and_says_nothing(self) -> None:
        folder = self.resolve()
        self.hub.front.requests.clear()
        self.assertEqual(self.resolve(), folder)
        self.assertEqual(self.resolve(needed="tokenizer"), folder)
        self.assertEqual((self.hub.front.requests, self.log), ([], ""))

    def test_offline_mode_asks_nothing(self) -> None:
        self.assert_fails(NETWORK_ERROR, "offline mode", HF_HUB_OFFLINE="Yes")
        self.assert_fails(NETWORK_ERROR, "offline mode", TRANSFORMERS_OFFLINE="1")
        self.assertEqual(self.hub.front.requests, [])
        self.assert_holds(self.resolve(HF_HUB_OFFLINE="0"), FILES)

    def test_a_cache_that_another_program_filled(self) -> None:
        folder = self.resolve()
        shutil.rmtree(self.repo / ".no_exist")
        (folder / "generation_config.json").unlink()
        self.hub.push({name: b"newer" for name in FILES})

        self.hub.fault = lambda *_: Reply(401, {"X-Error-Code": "GatedRepo"})
        self.assertEqual(self.resolve(), folder)
        self.assertIn("Using the cached files", self.log)
        self.hub.fault = lambda _, reply: reply
        self.assert_holds(self.resolve(), FILES)

    def test_a_deleted_blob_is_fetched_again(self) -> None:
        self.resolve()
        (self.repo / "blobs" / WEIGHTS_HASH).unlink()
        self.assert_holds(self.resolve(), FILES)

    def test_without_the_ref_only_what_changed_is_fetched(self) -> None:
        self.resolve()
        newer = {**FILES, "config.json": FILES["config.json"] + b"\n"}
        self.hub.push(newer)
        (self.repo / "refs/main").unlink()
        self.assert_holds(self.resolve(), newer)
        self.assertEqual(len(self.hub.storage.requests), 1)

    def test_it_waits_for_another_download_and_uses_the_result(self) -> None:
        lock_file = self.cache / ".locks" / self.repo.name / f"{WEIGHTS_HASH}.lock"
        lock_file.parent.mkdir(parents=True)
        with lock_file.open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            process = self.start()
            self.await_message(process, "Waiting for another program")
            (self.repo / "blobs" / WEIGHTS_HASH).write_bytes(FILES[WEIGHTS])
        self.assert_holds(Path(self.finish(process)), FILES)
        self.assertEqual(self.hub.storage.requests, [])

    def test_several_at_once_download_each_file_once(self) -> None:
        for process in [self.start() for _ in range(4)]:
            self.assert_holds(Path(self.finish(process)), FILES)
        self.assertEqual(len(self.hub.storage.requests), 1)
