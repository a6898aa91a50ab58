import { expect, test } from 'vitest';
import { differencePng, snapshotIn, withSnapshot } from './png.ts';

test('a version that is no number is damage', () => {
  const png = withSnapshot(differencePng(new Uint8Array(1), { width: 1, height: 1 }), {
    version: { toString: 1 },
  });
  expect(() => snapshotIn(png, 'a.png')).toThrow('its list of elements is damaged');
});
