// The requests that wait, the next to start first.

import { byId, element, number, setText } from "./dom.js";
import { ownerColour } from "./owners.js";

function chip({ request, tokens, preempted }) {
  const made = element("li", "chip", element("b", "", `#${request}`));
  made.append(preempted ? " preempted" : ` ${number(tokens)} tokens`);
  made.classList.toggle("preempted", preempted);
  made.style.setProperty("--owner", `var(${ownerColour(request)})`);
  return made;
}

export function drawQueue({ running, waiting, totals }) {
  setText("running-count", number(running.count));
  setText("waiting-count", number(waiting.count));
  setText("preemptions", number(totals.preemptions));
  const items = waiting.first.map(chip);
  if (waiting.count > items.length) {
    items.push(element("li", "", `and ${number(waiting.count - items.length)} more`));
  }
  byId("waiting").replaceChildren(...(items.length ? items : [element("li", "", "Nobody waits.")]));
}
