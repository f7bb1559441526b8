// A request has the same colour in every panel. Point at one, and the others fade.

const OWNER_COLOURS = 7; // --owner-0 and up, in base.css

let pointedAt = null;
let redraw = () => {};

// The name of a CSS variable.
export function ownerColour(request) {
  const isFaded = pointedAt !== null && pointedAt !== request;
  return isFaded ? "--faded" : `--owner-${request % OWNER_COLOURS}`;
}

function pointAt(request) {
  if (request !== pointedAt) {
    pointedAt = request;
    redraw();
  }
}

// `requestAt` takes a position within `panel`, and gives the request there, if there is one.
export function followPointer(panel, requestAt) {
  panel.addEventListener("pointermove", (event) => {
    const { left, top } = panel.getBoundingClientRect();
    pointAt(requestAt(event.clientX - left, event.clientY - top) ?? null);
  });
  panel.addEventListener("pointerleave", () => pointAt(null));
}

export function onPointingChanged(draw) {
  redraw = draw;
}
