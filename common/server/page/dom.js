// Small helpers for the page's elements and canvases.

export const byId = (id) => document.getElementById(id);

// Text only ever enters the page as a text node, so it cannot become markup.
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// Leaves equal text alone, so that it can be selected, and is not read aloud again.
export function setText(id, text) {
  if (byId(id).textContent !== text) {
    byId(id).textContent = text;
  }
}

export const number = (value) => Math.round(value).toLocaleString("en-US");

export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

// Clears a canvas, and fits it to its place and to the screen's pixels. The pen that it returns
// takes a colour as the name of a CSS variable.
export function startDrawing(canvas, fontSize = 11) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);

  const style = getComputedStyle(canvas);
  context.font = `${fontSize}px ${style.fontFamily}`;
  context.textBaseline = "top";
  const colours = {};
  const use = (name) => {
    colours[name] ??= style.getPropertyValue(name);
    context.fillStyle = colours[name];
  };
  // Edges on whole pixels stay sharp.
  const snap = (length) => Math.round(length * devicePixelRatio) / devicePixelRatio;

  return {
    width,
    height,
    box(colour, x, y, boxWidth, boxHeight, radius = 0) {
      use(colour);
      const pixel = 1 / devicePixelRatio;
      const snappedWidth = Math.max(snap(x + boxWidth) - snap(x), pixel);
      const snappedHeight = Math.max(snap(y + boxHeight) - snap(y), pixel);
      context.beginPath();
      context.roundRect(snap(x), snap(y), snappedWidth, snappedHeight, radius);
      context.fill();
    },
    label(colour, text, x, y, align = "left") {
      use(colour);
      context.textAlign = align;
      context.fillText(text, x, y);
    },
  };
}
