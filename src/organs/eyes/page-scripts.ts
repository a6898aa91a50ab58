import { TAKEN } from './core/elements.ts';

// These run in the page.

/** Gives every visit the same random numbers. */
export const SEED_RANDOM = `{
  let seed = 1;
  Math.random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
}`;

/** Has lazy images load now, and resolves once the fonts have. */
export const LOAD_ALL = `(async () => {
  for (const element of document.querySelectorAll('[loading=lazy]')) element.loading = 'eager';
  document.documentElement?.getBoundingClientRect();
  await document.fonts.ready;
})()`;

/**
 * Takes an animation to its end, or back to before its start if it has none. A video shows its first frame. The
 * browser's own progress bar cannot be stopped, so it gives way to a plain one.
 */
export const HOLD_STILL = `{
  const roots = [document];
  for (const root of roots) {
    for (const element of root.querySelectorAll('*')) {
      if (element.shadowRoot) roots.push(element.shadowRoot);
      if (element instanceof HTMLVideoElement) {
        element.pause();
        if (element.currentTime > 0) element.currentTime = 0;
      }
      if (element.matches('progress:indeterminate')) element.style.appearance = 'none';
      if (element instanceof SVGSVGElement) {
        element.pauseAnimations();
        element.setCurrentTime(0);
      }
    }
    for (const animation of root.getAnimations()) {
      if (animation.timeline !== document.timeline) continue;
      if (animation.playbackRate !== 0 && Number.isFinite(animation.effect?.getComputedTiming().endTime)) animation.finish();
      else animation.cancel();
    }
  }
}`;

/** Shows each screenful to the page's observers once, and has what is drawn only near the viewport drawn everywhere. */
export const SCROLL_THROUGH = `(async () => {
  for (const element of document.querySelectorAll('*'))
    if (getComputedStyle(element).contentVisibility === 'auto') element.style.setProperty('content-visibility', 'visible', 'important');
  const frame = () => new Promise((drawn) => new IntersectionObserver(drawn).observe(document.documentElement));
  const end = Math.min(document.documentElement.scrollHeight, 40000);
  for (let top = innerHeight / 2; top < end - innerHeight / 2; top += innerHeight / 2) {
    scrollTo({ top, behavior: 'instant' });
    await frame();
  }
  scrollTo({ top: 0, behavior: 'instant' });
  await frame();
})()`;

/** On a page that does not scroll itself, the most that one of its panes hides. */
export const HIDDEN_HEIGHT = `document.documentElement.scrollHeight > innerHeight ? 0 : [...document.querySelectorAll('*')]
  .filter((element) => /auto|scroll/.test(getComputedStyle(element).overflowY))
  .reduce((most, pane) => Math.max(most, pane.scrollHeight - pane.clientHeight), 0)`;

/** As much of the element that is taken as the panes around it show. */
export const TAKEN_BOX = `{
  const roots = [document];
  for (const root of roots) for (const { shadowRoot } of root.querySelectorAll('*')) if (shadowRoot) roots.push(shadowRoot);
  const taken = roots.map((root) => root.querySelector('[${TAKEN}]')).find(Boolean);
  if (!taken) throw new Error('the element was replaced');
  let { left, top, right, bottom } = taken.getBoundingClientRect();
  for (let inner = taken; inner.parentElement && inner.parentElement !== document.body; inner = inner.parentElement) {
    if (/fixed|absolute/.test(getComputedStyle(inner).position)) break;
    if (getComputedStyle(inner.parentElement).overflow === 'visible' || inner === document.body) continue;
    const pane = inner.parentElement.getBoundingClientRect();
    [left, top, right, bottom] = [Math.max(left, pane.left), Math.max(top, pane.top), Math.min(right, pane.right), Math.min(bottom, pane.bottom)];
  }
  ({ x: left, y: top, width: right - left, height: bottom - top });
}`;
