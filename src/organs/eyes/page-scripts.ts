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

/** Takes an animation to its end, or back to before its start if it has none. A video shows its first frame. */
export const HOLD_STILL = `{
  const roots = [document];
  for (const root of roots) {
    for (const element of root.querySelectorAll('*')) {
      if (element.shadowRoot) roots.push(element.shadowRoot);
      if (element instanceof HTMLVideoElement) {
        element.pause();
        if (element.currentTime > 0) element.currentTime = 0;
      }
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
