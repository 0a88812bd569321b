// What moving a box and moving a zoomed signature share.

/** Each arrow key's step, across and down. */
export const ARROWS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

export const within = (value, least, most) => Math.min(most, Math.max(least, value));
