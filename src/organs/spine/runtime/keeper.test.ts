import { expect, onTestFinished, test, vi } from 'vitest';
import { systemClock } from '../../../platform/clock.ts';
import { Keeper } from './keeper.ts';

test.each(['agenda', 'triggers'])(
  'after an outage that held up the %s, a lease that ran out is left for its owner to renew',
  async (heldUp) => {
    vi.useFakeTimers({ now: 0 });
    onTestFinished(() => void vi.useRealTimers());
    const outage = new Promise((resolve) => setTimeout(resolve, 27_000));
    const answer = async (request) => (request === heldUp ? outage : undefined);
    const lease = {
      owner: { id: 'other', process: { space: 'elsewhere', pid: 1, born: '' } },
      until: 26_000,
    };
    const journal = {
      triggers: { files: async () => [] },
      keepers: async () => [],
      setKeeper: async () => {},
      agenda: () => answer('agenda').then(() => [{ kind: 'run', id: 'r', at: 0 }]),
      row: async () => ({ lease, wakeAt: 0 }),
      inbox: async () => [],
    };
    const dispatcher = { ending: new AbortController().signal, poke: () => false, tend: vi.fn() };
    void new Keeper({ clock: systemClock }, journal, dispatcher, {
      folder: { refresh() {}, verify: () => answer('triggers') },
    }).start();
    await vi.advanceTimersByTimeAsync(36_000);
    expect(dispatcher.tend).not.toHaveBeenCalled();
    await vi.advanceTimersByTimeAsync(3000);
    expect(dispatcher.tend).toHaveBeenCalledWith('r');
  },
);
