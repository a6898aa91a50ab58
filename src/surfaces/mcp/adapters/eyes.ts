import * as z from 'zod';
import { isId } from '../../../platform/ids.ts';
import { type Comparison, eyesOperations } from '../../../protocol/eyes.ts';
import { here } from '../../../protocol/memory.ts';
import { adapter, briefly } from '../tool.ts';

// Three tools are all that the default list has room for, so each takes what several operations do.

const { url, html, viewport, full_page, selector, wait_for, steps, mask } =
  eyesOperations['eyes.capture'].input.shape;
const framing = { viewport, full_page, selector, wait_for, steps, mask };

export const eyesTools = {
  eyes_describe_dom: adapter({
    description:
      'Open a page in a browser. Gives its screenshot, elements, console errors and failed requests. Keep its image id to compare with after a change',
    effect: 'external',
    isListed: true,
    input: z.strictObject({ url, html, ...framing }),
    run: async (page, context) =>
      briefly('eyes.capture', await context.call('eyes.capture', page, context), context),
  }),
  eyes_diff_screenshots: adapter({
    description:
      'Say which elements of a page changed since an earlier screenshot, or since the baseline that the user accepted',
    effect: 'external',
    isListed: true,
    input: z.strictObject({
      url: z.string().describe("The page's address"),
      baseline: z
        .string()
        .optional()
        .describe("An image id, an image file, or a baseline's name (default: the page's path)"),
      threshold: z
        .number()
        .min(0)
        .max(100)
        .default(1)
        .describe('The percentage of pixels for within_threshold'),
      ...framing,
      ...here,
    }),
    async run({ baseline, threshold, current_working_directory, ...page }, context) {
      const verdict = ({ before, changed_percent, changes, new_errors }: Comparison): object => ({
        within_threshold:
          before !== null &&
          changed_percent <= threshold &&
          new_errors.length === 0 &&
          changes.every(({ kind }) => kind !== 'content'),
      });
      if (baseline !== undefined && (/\.(png|jpe?g|webp)$/i.test(baseline) || isId(baseline))) {
        const { image: after, still } = await context.call('eyes.capture', page, context);
        const comparison = await context.call(
          'eyes.diff',
          { before: baseline, after, name: page.url.slice(0, 300) },
          context,
        );
        return briefly('eyes.diff', comparison, context, { ...verdict(comparison), still });
      }
      const check = await context.call(
        'eyes.check',
        { ...page, name: baseline, current_working_directory },
        context,
      );
      return briefly('eyes.check', check, context, verdict(check));
    },
  }),
  eyes_vlm_caption: adapter({
    description: 'Ask a vision model about a page or an image. Gives its answer with the evidence',
    effect: 'external',
    isListed: true,
    input: z.strictObject({
      image: z.string().describe("A page's address, an image id or an image file"),
      prompt: z.string().default('Describe what this shows.').describe('The question'),
    }),
    async run({ image, prompt: question }, context) {
      const subject = /^(https?:\/\/|[\w.-]+:\d+(\/|$))/i.test(image) ? { url: image } : { image };
      return briefly('eyes.ask', await context.call('eyes.ask', { question, ...subject }, context), context);
    },
  }),
};
