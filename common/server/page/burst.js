// Some seconds of made-up traffic: prompts of random tokens that all start alike.
//
// A browser opens at most six connections to a server, and the chat and the live view need one
// each. So there are four senders, and each HTTP request carries a list of prompts.

import { stream } from "./api.js";
import { byId, count, number, setText } from "./dom.js";

const SENDERS = 4;
const LEAST = { ms: 8000, rounds: 3 }; // each sender goes on until it has reached both
const PREFIX_BLOCKS = 3;
const MOST_OWN_BLOCKS = 2; // of a prompt, after the prefix
const LONGEST_ANSWER = { least: 32, most: 1000, ms: 1500 };

let sending = null; // an AbortController, while a burst runs

const randomFrom = (least, most) => least + Math.floor(Math.random() * (most - least + 1));

// Every vocabulary has these ids.
const randomTokens = (length) => Array.from({ length }, () => randomFrom(0, 99));

// Adds what it cost to `totals`.
async function complete(prompts, maxTokens, totals, signal) {
  const body = { prompt: prompts, max_tokens: maxTokens, ignore_eos: true };
  for await (const { usage } of stream("v1/completions", body, signal)) {
    if (usage) {
      totals.requests += prompts.length;
      totals.newTokens += usage.completion_tokens;
      totals.promptTokens += usage.prompt_tokens;
      totals.cachedTokens += usage.prompt_tokens_details.cached_tokens;
    }
  }
}

// Returns a function that makes one prompt of at most `room` tokens.
function promptMaker(blockTokens, room) {
  const prefix = randomTokens(Math.min(PREFIX_BLOCKS * blockTokens, Math.floor(room * 0.7)));
  const mostOwnTokens = Math.min(MOST_OWN_BLOCKS * blockTokens, room - prefix.length);
  return () => [...prefix, ...randomTokens(randomFrom(1, mostOwnTokens))];
}

async function sendBurst(atOnce, engine, signal) {
  const room = Math.floor(engine.max_model_len / 2); // for a prompt, and again for its answer
  const makePrompt = promptMaker(engine.block_tokens, room);
  const totals = { requests: 0, newTokens: 0, promptTokens: 0, cachedTokens: 0 };

  const start = performance.now();
  const elapsedMs = () => performance.now() - start;

  // Only blocks that an earlier step has filled can be shared, so one request goes ahead.
  await complete([makePrompt()], 1, totals, signal);

  // Answers differ in length, so requests keep joining a batch that is already decoding. Each
  // round's pace tells how long the next answers must be, on this device, to be seen at all.
  async function keepSending() {
    let wanted = LONGEST_ANSWER.least;
    for (let round = 0; round < LEAST.rounds || elapsedMs() < LEAST.ms; round++) {
      const longest = Math.min(Math.max(wanted, LONGEST_ANSWER.least), LONGEST_ANSWER.most, room);
      const maxTokens = randomFrom(Math.ceil(longest / 4), longest);
      const prompts = Array.from({ length: atOnce / SENDERS }, makePrompt);
      const sentMs = elapsedMs();
      await complete(prompts, maxTokens, totals, signal);
      wanted = Math.round((maxTokens * LONGEST_ANSWER.ms) / (elapsedMs() - sentMs));
    }
  }
  await Promise.all(Array.from({ length: SENDERS }, keepSending));

  return (
    `${count(totals.requests, "request")} got ${count(totals.newTokens, "token")} in ` +
    `${(elapsedMs() / 1000).toFixed(1)} s. ${number(totals.cachedTokens)} of their ` +
    `${number(totals.promptTokens)} prompt tokens came from the cache.`
  );
}

function report(text, isError = false) {
  setText("burst-status", text);
  byId("burst-status").classList.toggle("error", isError);
}

// `engineInfo` returns what the live view last learnt of the engine.
export function startBurstButton(engineInfo) {
  byId("burst").addEventListener("click", async () => {
    if (sending) {
      sending.abort();
      return;
    }
    sending = new AbortController();
    setText("burst", "Stop the burst");
    report("One request puts a prefix in the cache, and all the others start with it.");
    try {
      report(await sendBurst(Number(byId("burst-size").value), engineInfo(), sending.signal));
    } catch (error) {
      const stopped = sending.signal.aborted;
      report(stopped ? "Stopped. The engine drops its requests." : error.message, !stopped);
    }
    sending.abort(); // if one sender failed, the others are still running
    sending = null;
    setText("burst", "Send a burst");
  });
}
