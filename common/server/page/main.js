// Asks the server what the engine is doing, several times a second, and draws the answer. A paused
// or hidden page does not ask, and so costs the engine nothing.

import { KeyNeeded, askForKey, get } from "./api.js";
import { drawBlocks } from "./blocks.js";
import { startBurstButton } from "./burst.js";
import { startChat, suggestMessages } from "./chat.js";
import { byId, setText } from "./dom.js";
import { onPointingChanged } from "./owners.js";
import { drawQueue } from "./queue.js";
import { drawSpeed, recordSpeed } from "./speed.js";
import { drawTimeline, onStepChosen } from "./timeline.js";

const POLL_MS = 150;
const RETRY_MS = 1000;

let frame = null; // the server's last answer
let paused = false;
let chosenStep = null;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function showStatus(text, className = "") {
  setText("status", text);
  byId("status").className = className;
}

function draw() {
  if (frame === null) {
    return;
  }
  const { model, device, kernels } = frame.engine;
  setText("about", `${model} · ${device} · kernels: ${kernels}`);
  byId("burst").disabled = false;
  drawTimeline(frame, chosenStep);
  drawBlocks(frame);
  drawQueue(frame);
  drawSpeed();
}

function setPaused(nowPaused, step = null) {
  paused = nowPaused;
  chosenStep = step;
  setText("pause", paused ? "Resume the view" : "Pause the view");
  showStatus(paused ? "Paused: the engine runs on" : "Connecting");
  draw();
}

async function refresh() {
  try {
    const answer = await get("live");
    if (!paused) {
      if (answer.engine.model !== frame?.engine.model) {
        suggestMessages(answer.engine.model);
      }
      frame = answer;
      recordSpeed(frame);
      draw();
      showStatus("Live", "good");
    }
  } catch (error) {
    showStatus(error.message, "error");
    await (error instanceof KeyNeeded ? askForKey() : sleep(RETRY_MS));
  }
}

startChat();
startBurstButton(() => frame.engine);
onPointingChanged(draw);
byId("burst").addEventListener("click", () => paused && setPaused(false));
onStepChosen((step) => setPaused(true, step));
byId("pause").addEventListener("click", () => setPaused(!paused));
byId("zoom").addEventListener("change", draw);
addEventListener("resize", draw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);

while (true) {
  if (!paused && !document.hidden) {
    await refresh();
  }
  await sleep(POLL_MS);
}
