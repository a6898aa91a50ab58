import * as z from 'zod';
import { count } from './count.ts';
import { EXIT } from './errors.ts';
import { framing, page } from './framing.ts';
import { here } from './memory.ts';
import { usage } from './models.ts';
import { allowedHost } from './muscle.ts';
import { operation } from './operation.ts';
import { box, outlineOf, pageElement } from './pages.ts';
import { pruneOperation } from './upkeep.ts';

/** Causes come before what follows from them. `content` is text, state or presence, and `pixels` has no known cause. */
export const CHANGE_KINDS = ['content', 'style', 'size', 'place', 'pixels'] as const;

const OUTLINE_TOKENS = 2000;
const name = z.string().trim().min(1).max(300);
const image = z.string().min(1);

const troubles = () => ({
  console_errors: z.array(z.string()),
  failed_requests: z.array(z.object({ url: z.string(), reason: z.string() })),
});

const shot = z.lazy(() =>
  z.object({
    image: image.describe('The id of the screenshot, which holds the elements too'),
    file: z.string().describe('Its PNG file'),
    width: z.int(),
    height: z.int(),
    url: z.string(),
    title: z.string(),
    http_status: z.int(),
    still: z
      .boolean()
      .describe('False if the page kept moving, so that a comparison may raise a false alarm'),
    ...troubles(),
  }),
);
export type Shot = z.output<typeof shot>;

const comparison = z.lazy(() =>
  z.object({
    name: z.string(),
    changed: z.boolean(),
    summary: z.string().describe('The chief changes, a line each'),
    changed_pixels: z.int(),
    changed_percent: z.number(),
    regions: z.array(
      box.extend({
        pixels: z.int(),
        elements: z.array(z.string()).describe('What changed there, chief first'),
      }),
    ),
    changes: z.array(
      z.object({ element: z.string(), tag: z.string(), kind: z.enum(CHANGE_KINDS), what: z.string(), box }),
    ),
    new_errors: z.array(z.string()).describe('Console errors and failed requests that only the second has'),
    before: z
      .object({ image, width: z.int(), height: z.int() })
      .nullable()
      .describe('null for a new baseline'),
    after: z.object({ image, width: z.int(), height: z.int() }),
    difference: image.optional().describe('An image of the changed pixels'),
    id: z.string().optional().describe('It is kept if anything changed, or in a run'),
    report: z.string().optional().describe('The path of an HTML report'),
  }),
);
export type Comparison = z.output<typeof comparison>;

export function extentOf({ changed_pixels, changed_percent, regions }: Comparison): string {
  return `${count(changed_pixels, 'pixel')} changed (${changed_percent}%), in ${count(regions.length, 'region')}`;
}

function briefComparison({ changed, summary, changed_percent, id, report, after, difference }: Comparison): {
  said: object;
  images: string[];
} {
  return {
    said: { changed, summary, changed_percent, id, report, image: after.image },
    images: changed ? [after.image, ...(difference ? [difference] : [])] : [],
  };
}

const baseline = z.lazy(() =>
  z.object({ name, image, file: z.string(), accepted_at: z.string(), by: z.string() }),
);
const report = z
  .string()
  .min(1)
  .optional()
  .describe('Where to write the HTML report (default: in the home folder)');

export const eyesOperations = {
  'eyes.capture': operation({
    description: 'Take a screenshot of a page, with its elements, console errors and failed requests',
    effect: 'external',
    positional: ['url'],
    input: () =>
      z.strictObject({ ...page(), out: z.string().min(1).optional().describe('A PNG file to write it to') }),
    output: () => shot.unwrap().extend({ elements: z.array(pageElement) }),
    brief: ({ elements, file: _, ...rest }) => ({
      said: { ...rest, elements: outlineOf(elements, rest, OUTLINE_TOKENS) },
      images: [rest.image],
    }),
  }),
  'eyes.capture_app': operation({
    description: 'Start an app in the sandbox, take screenshots of its pages, and end it',
    effect: 'external',
    positional: ['command'],
    input: () =>
      z.strictObject({
        command: z.string().min(1).describe('The command that serves it. PORT is set for it'),
        cwd: z.string().optional().describe('The folder to run in (default: this one)'),
        readable: z.array(z.string()).optional().describe('As for muscle exec'),
        network: z.array(allowedHost).default([]).describe('The hosts that the app may reach'),
        port: z.int().min(1).max(65_535).default(3000).describe('The port that it listens on'),
        start_timeout_ms: z
          .int()
          .min(100)
          .max(1_800_000)
          .default(120_000)
          .describe('How long it may take to listen'),
        pages: z
          .array(
            z.union([
              z.strictObject({
                path: z.string().startsWith('/', 'must start with /'),
                name: name.optional(),
                ...framing(),
              }),
              z.string().startsWith('/', 'must start with /'),
            ]),
          )
          .min(1)
          .max(200)
          .default(['/'])
          .meta({
            flag: 'page',
            description: 'A path, or an object of path, name and the options of eyes capture',
          }),
      }),
    output: () => z.object({ pages: z.array(shot.unwrap().extend({ name })) }),
    brief: (said) => ({ said, images: said.pages.slice(0, 4).map((each) => each.image) }),
  }),
  'eyes.diff': operation({
    description: 'Say what changed between two screenshots, and in which elements',
    effect: 'write',
    keyed: true,
    repeatable: true,
    positional: ['before', 'after'],
    input: () =>
      z.strictObject({
        before: image.describe('An image file, or the id of a screenshot'),
        after: image.describe('Likewise'),
        name: name.optional().describe('What they show, for the report'),
        report,
      }),
    output: comparison,
    exitCode: ({ changed }) => (changed ? EXIT.failed : EXIT.done),
    brief: briefComparison,
  }),
  'eyes.check': operation({
    description: 'Compare a page with its baseline. It fails until a person accepts a new or changed one',
    effect: 'external',
    positional: ['url'],
    input: () =>
      z.strictObject({
        name: name
          .optional()
          .describe("The baseline's name (default: the page's path, and what is taken of it)"),
        ...page(),
        report,
        ...here,
      }),
    output: () => comparison.unwrap().extend({ status: z.enum(['same', 'changed', 'new']), ...troubles() }),
    exitCode: ({ changed }) => (changed ? EXIT.failed : EXIT.done),
    failure: ({ changed, name, summary, id }) =>
      changed
        ? {
            code: 'page_changed',
            message: `${name}: ${summary}`,
            hint: `If that is as it should be: autonomic eyes accept ${id}`,
          }
        : undefined,
    brief(output) {
      const { name, status, console_errors, failed_requests } = output;
      const { said, images } = briefComparison(output);
      return { said: { name, status, ...said, console_errors, failed_requests }, images };
    },
  }),
  'eyes.accept': operation({
    description: 'Make the screenshot that a check took the baseline',
    effect: 'write',
    operatorOnly: true,
    repeatable: true,
    positional: ['check'],
    input: () =>
      z.strictObject({
        check: name.describe("A check's id, or a baseline's name for its latest check"),
        ...here,
      }),
    output: baseline,
  }),
  'eyes.baselines': operation({
    description: "List this project's baselines, and the checks that wait to be accepted",
    effect: 'read',
    input: () => z.strictObject(here),
    output: () =>
      z.object({
        baselines: z.array(baseline),
        waiting: z.array(z.object({ name, id: z.string(), at: z.string(), summary: z.string() })),
      }),
  }),
  'eyes.forget': operation({
    description: 'Remove a baseline, or a check that waits',
    effect: 'write',
    operatorOnly: true,
    positional: ['name'],
    input: () => z.strictObject({ name: name.describe("The baseline's name"), ...here }),
    output: () => z.object({ name }),
  }),
  'eyes.ask': operation({
    description: 'Put a question about a page or an image to a vision model',
    effect: 'external',
    metered: true,
    positional: ['question', 'url'],
    input: () =>
      z.strictObject({
        question: z.string().trim().min(1).max(4000).describe('Such as: Is the submit button enabled?'),
        image: image.optional().describe('An image file or the id of a screenshot, in place of a page'),
        ...page(),
        model: z
          .string()
          .optional()
          .describe('A [models.*] entry (default: eyes.model, eyes.llava_model, or default)'),
      }),
    output: () =>
      z.object({
        answer: z.string(),
        verdict: z
          .enum(['yes', 'no', 'unknown'])
          .describe('unknown also where the question is not one of yes or no'),
        evidence: z.object({
          image,
          elements: z
            .array(pageElement)
            .describe('Those that the model cites or the question names, as the browser gave them'),
        }),
        model: z.string(),
        usage,
      }),
    brief: (said) => ({ said, images: [said.evidence.image] }),
  }),
  'eyes.comparisons': operation({
    description: 'List the comparisons that a run and its children made',
    effect: 'read',
    notForAgents: true,
    positional: ['run'],
    input: () => z.strictObject({ run: z.string().min(1).describe('The id of the run') }),
    output: () =>
      z.object({
        comparisons: z.array(
          comparison.unwrap().extend({
            acceptance: z
              .enum(['waiting', 'accepted', 'superseded'])
              .optional()
              .describe('For a check whose page changed'),
          }),
        ),
      }),
  }),
  'eyes.image': operation({
    description: 'Give a screenshot as a PNG in base64',
    effect: 'read',
    positional: ['image'],
    input: () =>
      z.strictObject({
        image: image.describe('Its id'),
        for_model: z.boolean().default(false).describe('Scale it down to what a vision model takes'),
      }),
    output: () => z.object({ image, png: z.string() }),
    brief: ({ image }) => ({ said: { image }, images: [image] }),
  }),
  'eyes.prune': pruneOperation('old screenshots, comparisons and reports, but no baseline'),
};
