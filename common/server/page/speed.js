// Tokens and steps a second, from the server's own counts and clock.

import { byId, number, setText, startDrawing } from "./dom.js";

const SHOWN_SECONDS = 20;
const MEAN_OVER_SECONDS = 2;
const TOP = 15;

let samples = []; // the server's totals, each with the rates that led up to it

export function recordSpeed({ totals }) {
  const last = samples.at(-1);
  if (last && (totals.seconds < last.seconds || totals.tokens < last.tokens)) {
    samples = []; // the server was started again
  }
  const from = samples.findLast((old) => old.seconds <= totals.seconds - MEAN_OVER_SECONDS);
  const base = from ?? samples[0] ?? totals;
  const rate = (field) => (totals[field] - base[field]) / (totals.seconds - base.seconds) || 0;
  samples.push({ ...totals, tokenRate: rate("tokens"), stepRate: rate("steps") });
  samples = samples.filter((old) => old.seconds > totals.seconds - SHOWN_SECONDS);
}

export function drawSpeed() {
  const newest = samples.at(-1);
  setText("token-rate", number(newest.tokenRate));
  setText("step-rate", number(newest.stepRate));

  const pen = startDrawing(byId("rates"));
  const peak = Math.max(...samples.map((sample) => sample.tokenRate));
  const x = (sample) => pen.width * (1 - (newest.seconds - sample.seconds) / SHOWN_SECONDS);
  pen.box("--free", 0, TOP, pen.width, pen.height - TOP, 3);
  samples.forEach((sample, index) => {
    if (index > 0 && sample.tokenRate > 0) {
      const left = x(samples[index - 1]);
      const height = ((pen.height - TOP - 4) * sample.tokenRate) / peak;
      pen.box("--bar", left, pen.height - height, x(sample) - left, height);
    }
  });
  pen.label("--muted", `The last ${SHOWN_SECONDS} s`, 0, 0);
  pen.label("--muted", `peak ${number(peak)}`, pen.width, 0, "right");
}
