// Asking the controller, again and again.

const PATIENCE_MS = 4000;

export async function ask(query, patienceMs = PATIENCE_MS) {
  const answer = await fetch(`status.json?${new URLSearchParams(query)}`,
    {signal: AbortSignal.timeout(patienceMs)});
  if (!answer.ok)
    throw new Error(`it says "${(await answer.text()).trim()}"`);
  return answer.json();
}

// Runs `step` now and then once in each period, never twice at a time. `step` is given a function
// that tells whether it is still wanted. Returns the function that ends it.
export function repeat(periodMs, step, onFailure = () => {}) {
  let wanted = true;
  async function run() {
    const start = performance.now();
    await step(() => wanted).catch(onFailure);
    setTimeout(() => wanted && run(), periodMs - (performance.now() - start));
  }
  run();
  return () => {
    wanted = false;
  };
}
