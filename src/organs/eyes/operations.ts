import { setMaxListeners } from 'node:events';
import { either } from '../../platform/clock.ts';
import type { Host, Organ } from '../../platform/host.ts';
import { Store } from '../../platform/store.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import type { CallContext } from '../../protocol/operation.ts';
import { Album, writeWhole } from './album.ts';
import { captureApp } from './app.ts';
import { baselineHandlers } from './baselines.ts';
import { capture, shotOf } from './capture.ts';
import { Chromium } from './chromium.ts';
import { comparisonsOf, diff } from './comparisons.ts';
import { withoutStyle } from './core/elements.ts';
import { llavaOf } from './llava.ts';
import { scaledForModel } from './pictures.ts';
import { prune } from './prune.ts';
import { MIGRATIONS } from './schema.ts';
import type { Studio } from './studio.ts';

export function createOrgan(host: Host): Organ<'eyes'> {
  const closing = new AbortController();
  // Any number of captures may wait their turn.
  setMaxListeners(0, closing.signal);
  const working = new Set<Promise<unknown>>();
  const studio: Studio = {
    host,
    store: new Store(host.home, 'eyes/eyes.db', MIGRATIONS),
    album: new Album(host.home),
    chromium: new Chromium(host),
    llava: llavaOf(host, closing.signal),
  };
  const { album } = studio;
  const baselines = baselineHandlers(studio);

  /** Work that a stop waits for, and that `close` ends. */
  function lengthy<Given, Result>(
    handler: (request: Given, context: CallContext) => Result | Promise<Result>,
  ): (request: Given, context: CallContext) => Promise<Result> {
    return (request, context) => {
      const signal = either(context.signal, closing.signal);
      const result = Promise.resolve(handler(request, { ...context, signal }));
      working.add(result);
      return result.finally(() => working.delete(result));
    };
  }

  return {
    handlers: {
      ...baselines,
      'eyes.check': lengthy(baselines['eyes.check']),
      'eyes.capture': lengthy(async (request, context) => {
        const out = request.out && album.target(request.out, '.png', context.caller);
        const seen = await capture(studio, request, context);
        const elements = seen.elements.map(withoutStyle);
        return { ...shotOf(studio, seen), ...(out && { file: writeWhole(out, seen.png) }), elements };
      }),
      'eyes.capture_app': lengthy((request, context) => captureApp(studio, request, context)),
      'eyes.ask': lengthy(async (request, context) =>
        (await import('./ask.ts')).ask(studio, request, context),
      ),
      'eyes.diff': (request, context) => diff(studio, request, context),
      'eyes.comparisons': ({ run }) => comparisonsOf(studio, run),
      async 'eyes.image'({ image, for_model }) {
        const png = album.read(image);
        return { image, png: (for_model ? await scaledForModel(png) : png).toString('base64') };
      },
      'eyes.prune': (request) => prune(studio, request),
    },
    drain: async () => void (await Promise.allSettled(working)),
    close: async () => closing.abort(new AutonomicError('closed', 'It was ended by close()')),
    async dispose() {
      await Promise.all([studio.chromium.close(), studio.llava.close()]);
      studio.store.close();
    },
  };
}
