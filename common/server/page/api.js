// Requests to the server, and the API key that it may ask for. Paths are relative, so the page also
// works below a proxy's prefix.

import { byId, setText } from "./dom.js";

// The key lasts as long as the tab.
const KEY_ITEM = "tinyinfer-api-key";

export class KeyNeeded extends Error {}

export function askForKey() {
  const wasRefused = sessionStorage.getItem(KEY_ITEM) !== null;
  setText("key-problem", wasRefused ? "The server refused that key." : "");
  const form = byId("key-form");
  form.hidden = false;
  byId("key").focus();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem(KEY_ITEM, byId("key").value.trim());
      form.reset();
      form.hidden = true;
      byId("message").focus();
      resolve();
    };
  });
}

// The browser's own words for a network fault are "Failed to fetch", or worse.
const explain = (message) => (error) => {
  throw error.name === "AbortError" ? error : new Error(message);
};

async function send(path, options) {
  const headers = { "Content-Type": "application/json" };
  const key = sessionStorage.getItem(KEY_ITEM);
  if (key !== null) {
    headers.Authorization = `Bearer ${key}`;
  }
  const response = await fetch(path, { headers, ...options }).catch(
    explain("The server cannot be reached."),
  );
  if (response.status === 401) {
    throw new KeyNeeded("This server needs its API key.");
  }
  if (!response.ok) {
    const body = await response.json().catch(() => null); // a proxy's error is not JSON
    throw new Error(body?.error?.message ?? `The server answered ${response.status}.`);
  }
  return response;
}

export async function get(path, signal) {
  return (await send(path, { signal })).json();
}

// Yields each event of a streamed answer. Aborting closes the connection, which cancels it.
export async function* stream(path, body, signal) {
  const cutOff = "The connection broke before the answer ended.";
  const streamed = { ...body, stream: true, stream_options: { include_usage: true } };
  const response = await send(path, { method: "POST", body: JSON.stringify(streamed), signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  while (true) {
    const { value, done } = await reader.read().catch(explain(cutOff));
    if (done) {
      throw new Error(cutOff);
    }
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop();
    for (const line of lines.filter((line) => line.startsWith("data: "))) {
      const data = line.slice("data: ".length);
      if (data === "[DONE]") {
        return;
      }
      const event = JSON.parse(data);
      if (event.error) {
        throw new Error(event.error.message);
      }
      yield event;
    }
  }
}
