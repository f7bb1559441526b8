"""`tinyinfer batch` on an output that exists: it loses nothing, and mixes nothing."""

from __future__ import annotations

import resource
import signal
import subprocess
import time
import unittest
from functools import partial

from batch_support import ANSWERS, CONVERSATIONS, BatchTest

# It takes long enough to be interrupted, even on a GPU.
ENDLESS = {"prompt": [5], "max_tokens": 500, "ignore_eos": True, "n": 128}


class InterruptionTest(BatchTest):
    def start_and_wait_for_records(self, count: int) -> subprocess.Popen[str]:
        process = subprocess.Popen(
            [self.program, *self.command], env=self.env, stderr=subprocess.PIPE, text=True
        )
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        while not self.output.exists() or self.output.read_bytes().count(b"\n") < count:
            self.assertIsNone(process.poll())
            time.sleep(0.005)
        return process

    def test_a_kill_keeps_answers_that_overtook_an_earlier_line(self) -> None:
        self.write({**ENDLESS, "n": 8}, *CONVERSATIONS[1:3])
        process = self.start_and_wait_for_records(2)
        process.kill()
        self.assertEqual(process.wait(), -signal.SIGKILL)
        kept = self.records()

        self.write(*CONVERSATIONS[:3])  # the line that has no answer yet may still change
        resumed = self.finish()
        self.assertEqual(self.texts(), ANSWERS[:3])
        # Every reply has a random id, so these were not made again.
        self.assertCountEqual(resumed[1:], kept)

    def test_a_second_run_is_refused_and_ctrl_c_says_how_to_go_on(self) -> None:
        self.output.write_bytes(b'{"batch_for')  # so the file is replaced, and the lock must follow
        self.write({"prompt": [5], "max_tokens": 1}, ENDLESS)
        process = self.start_and_wait_for_records(1)
        process.send_signal(signal.SIGSTOP)  # or a GPU might finish meanwhile
        self.assert_refused_untouched(naming="another run")
        process.send_signal(signal.SIGINT)
        process.send_signal(signal.SIGCONT)
        self.assertEqual(process.wait(), 1)
        self.assertIn("The same command resumes", process.stderr.read())
        self.assertEqual([record["line"] for record in self.records()], [1])

    def test_a_record_torn_anywhere_is_made_again(self) -> None:
        self.write(*CONVERSATIONS[:2])
        self.finish()
        first, second = self.output.read_bytes().splitlines(keepends=True)
        for kept, cut in [
            (b"", 1),
            (b"", 40),
            (second, 0),
            (second, 9),
            (second, -2),
            (second, -1),
        ]:
            with self.subTest(cut=cut):
                self.output.write_bytes(kept + first[:cut])
                self.finish()
                self.assertEqual(self.texts(), ANSWERS[:2])
                self.assertTrue(self.output.read_bytes().endswith(kept or b"\n"))
        self.assertEqual(self.output.read_bytes(), first + second)  # only its newline was missing

    def test_a_write_that_fails_half_way_is_reported_and_resumed(self) -> None:
        self.write(*CONVERSATIONS)
        for room in (800, 100):  # the second time, it is the tidy copy that does not fit
            done = subprocess.run(
                [self.program, *self.command],
                env=self.env,
                capture_output=True,
                text=True,
                check=False,
                preexec_fn=partial(resource.setrlimit, resource.RLIMIT_FSIZE, (room, room)),
            )
            self.assertEqual(done.returncode, 1)
            self.assertIn("cannot write", done.stderr)
            self.assertEqual(self.output.stat().st_size, 800)
        whole_record = self.output.read_bytes().splitlines(keepends=True)[0]
        self.finish()
        self.assertEqual(self.texts(), ANSWERS)
        self.assertIn(whole_record, self.output.read_bytes())

    def test_a_seeded_run_gives_the_same_answers_resumed(self) -> None:
        self.write(*[{"prompt": [5]}] * 3)
        flags = ["--temperature", "50", "--seed", "1", "--max-tokens", "6", "--max-num-seqs", "1"]
        self.finish(*flags)
        whole = self.texts()
        self.assertEqual(len(set(whole)), 3)
        self.output.write_bytes(self.output.read_bytes().splitlines(keepends=True)[0])
        self.finish(*flags)
        self.assertEqual(self.texts(), whole)


class EarlierOutputTest(BatchTest):
    def test_mended_and_added_lines_are_answered_and_the_rest_kept(self) -> None:
        real = self.folder / "elsewhere.jsonl"
        self.output.symlink_to(real.name)
        self.write(b"{oops", CONVERSATIONS[1])
        self.assert_refused(self.batch(), "1 of 2 lines")
        self.assert_refused(self.batch(), "1 of 2 lines")
        [_, kept] = self.records()
        real.chmod(0o600)
        (self.folder / ".elsewhere.jsonl.sorting").write_text("left by a kill")

        self.write(*CONVERSATIONS[:3])
        self.assertEqual(self.finish()[1], kept)
        self.assertEqual(self.texts(), ANSWERS[:3])
        self.assertTrue(self.output.is_symlink())
        self.assertEqual(real.stat().st_mode & 0o777, 0o600)
        self.assertEqual(list(self.folder.glob(".*")), [])

    def test_a_finished_output_is_left_as_it_is(self) -> None:
        self.write(*CONVERSATIONS[:2])
        before = self.finish()
        self.input.write_bytes(self.input.read_bytes().replace(b"\n", b"\r\n"))
        result = self.succeed(*self.command, "--model", self.copy_pocket(), "--max-num-seqs", "1")
        self.assertIn("2 of 2 lines already", result.err)
        self.assertEqual(self.records(), before)

    def test_the_output_of_another_input_model_or_setting_is_refused(self) -> None:
        a, b, c = CONVERSATIONS[:3]
        self.write(a, b)
        self.finish()
        with self.output.open("ab") as file:
            file.write(b'{"batch_format":1,"li')  # even this must stay
        for lines in [(a, c), (b, a), (a,), (), (c, a, b), (a, b"", b)]:
            self.write(*lines)
            self.assert_refused_untouched(naming="another input")

        self.write(a, b, c)
        for flags in ["--temperature 1", "--seed 0", "--max-tokens 9", "--stop x", "--chat"]:
            self.assert_refused_untouched(*flags.split(), naming="other flags")
        self.assert_refused_untouched("--load-format", "dummy", naming="another model")
        model = self.copy_pocket()
        weights = bytearray((model / "model.safetensors").read_bytes())
        weights[-2] ^= 1
        (model / "model.safetensors").write_bytes(weights)
        self.assert_refused_untouched("--model", model, naming="another model")

    def test_a_file_that_is_not_all_records_is_refused(self) -> None:
        self.write(*CONVERSATIONS[:2])
        self.finish()
        first, second = self.output.read_bytes().splitlines(keepends=True)
        for data, naming in [
            (b"my notes", "not the output of a batch"),
            (self.input.read_bytes(), "not the output of a batch"),
            (first + b"my notes", "line 2"),
            (first + second[:50] + b"\n" + second, "line 2"),
            (first + first, "second answer"),
            (b'{"batch_format":2}\n', "newer tinyinfer"),
        ]:
            with self.subTest(naming):
                self.output.write_bytes(data)
                self.assert_refused_untouched(naming=naming)


if __name__ == "__main__":
    unittest.main()
