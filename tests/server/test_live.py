"""The page's files and /live, with no browser. page_in_browser.py has the rest."""

from __future__ import annotations

import re
import time
import unittest

from server_case import BLOCK, CHAT, COMPLETIONS, PATIENCE, ROOT, ServerCase, user

PREFIX = list(range(10, 10 + 2 * BLOCK))
LONG = {"max_tokens": 400, "ignore_eos": True, "stream": True}


def strings_in(value) -> list[str]:
    if isinstance(value, (dict, list)):
        parts = value.values() if isinstance(value, dict) else value
        return [text for part in parts for text in strings_in(part)]
    return [value] if isinstance(value, str) else []


class FilesTest(ServerCase):
    def test_the_files_are_served_whole_to_anyone_but_live_needs_the_key(self) -> None:
        self.serve("--model", "pocket", "--max-num-seqs", "1", "--api-key", "secret")
        for file in (ROOT / "common/server/page").iterdir():
            if file.suffix in (".html", ".css", ".js", ".svg"):
                with self.subTest(file.name):
                    reply = self.server.ask("/" if file.suffix == ".html" else f"/page/{file.name}")
                    self.assertEqual(reply.body, file.read_text(encoding="utf-8"))
                    self.assertIn("default-src 'self'", reply.headers["Content-Security-Policy"])
                    self.assertEqual(
                        re.findall(r"https?://(?!www.w3.org/2000/svg)", reply.body), []
                    )
        self.assert_error(self.server.ask("/live"), 401)
        reply = self.server.ask("/live", headers={"Authorization": "Bearer secret"})
        self.assertEqual(reply.body["engine"]["model"], "pocket")


class FramesTest(ServerCase):
    def setUp(self) -> None:
        self.serve("--model", "pocket", "--max-num-seqs", "2", "--max-num-batched-tokens", "20")

    def frame_where(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition(frame := self.server.ask("/live").body):
            self.assertLess(time.monotonic(), deadline, frame)
            time.sleep(0.02)
        return frame

    def test_steps_are_kept_only_while_somebody_watches(self) -> None:
        def run_three_steps() -> None:
            self.post(COMPLETIONS, prompt=[5], max_tokens=3, ignore_eos=True)

        run_three_steps()
        self.assertEqual(self.frame_where(lambda f: True)["steps"]["decode_rows"], [])
        time.sleep(3.1)  # after which a watcher counts as gone
        run_three_steps()
        frame = self.frame_where(lambda f: f["totals"]["tokens"] == 6)
        self.assertEqual((frame["steps"]["first"], frame["steps"]["decode_rows"]), (6, []))

    def test_a_chunked_prompt_and_its_answer_show_step_by_step(self) -> None:
        self.server.ask("/live")
        sent = self.server.send(
            COMPLETIONS, {"prompt": [5] * 50, "max_tokens": 3, "ignore_eos": True}
        )
        self.addCleanup(sent.close)
        steps = self.frame_where(lambda f: f["totals"]["tokens"] == 3)["steps"]
        self.assertEqual(steps["prompt_rows"], [20, 20, 10, 0, 0])
        self.assertEqual(steps["decode_rows"], [0, 0, 0, 1, 1])
        spans = [(span["first"], span["last"], span["decode"]) for span in steps["spans"]]
        self.assertEqual(spans, [(0, 2, False), (3, 4, True)])

    def test_shared_blocks_and_the_queue_show(self) -> None:
        self.post(COMPLETIONS, prompt=[*PREFIX, 1], max_tokens=1)
        sent = self.server.send(COMPLETIONS, {"prompt": [*PREFIX, 2], "n": 100, **LONG})
        frame = self.frame_where(lambda f: f["running"]["count"] == 2)
        self.assertGreater(frame["waiting"]["count"], len(frame["waiting"]["first"]))
        self.assertEqual(frame["waiting"]["first"][0]["tokens"], len(PREFIX) + 1)

        first, second = frame["running"]["first"]
        self.assertEqual(first["first_blocks"][:2], second["first_blocks"][:2])
        self.assertEqual([block["users"] for block in first["first_blocks"][:3]], [2, 2, 1])
        pool = frame["pool"]
        self.assertEqual(pool["shared"], 2)
        self.assertEqual(pool["owned"], first["blocks"] + second["blocks"] - 4)
        self.assertEqual(pool["cells"][second["first_blocks"][2]["id"]], second["request"])

        sent.close()
        pool = self.frame_where(lambda f: f["running"]["count"] == 0)["pool"]
        self.assertEqual(pool["free"] + pool["cached"], pool["total"])
        self.assertGreaterEqual(pool["cached"], 2)

    def test_a_frame_holds_no_text_but_the_engines_own(self) -> None:
        sent = self.server.send(CHAT, {"messages": user("My code is 4711."), "n": 100, **LONG})
        self.addCleanup(sent.close)
        frame = self.frame_where(lambda f: f["totals"]["tokens"] > 0)
        self.assertEqual(frame.pop("engine")["model"], "pocket")
        self.assertEqual(strings_in(frame), [])


if __name__ == "__main__":
    unittest.main()
