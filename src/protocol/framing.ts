import * as z from 'zod';
import { variableName } from './muscle.ts';

// The inputs that say which page eyes takes, and how.

export const VIEWPORTS: Readonly<Record<string, string>> = {
  desktop: '1280x720',
  wide: '1920x1080',
  tablet: '768x1024',
  mobile: '390x844',
};

const ACTIONS = ['click', 'hover', 'type', 'select', 'press', 'wait_for'] as const;

const selector = z.string().min(1).max(2000);

const step = z.lazy(() =>
  z
    .strictObject({
      click: selector.optional(),
      hover: selector.optional(),
      type: selector.optional().describe('The field to fill with `text` or `secret`'),
      select: selector.optional().describe('The list in which to choose `text`'),
      press: z.string().min(1).max(100).optional().describe('A key, such as Enter'),
      wait_for: selector.optional(),
      text: z.string().max(100_000).optional(),
      secret: variableName.optional().describe('The variable that holds what to type. The field is masked'),
    })
    .refine(
      (given) => ACTIONS.filter((action) => action in given).length === 1,
      `needs exactly one of ${ACTIONS.join(', ')}`,
    )
    .refine(
      (given) =>
        ('text' in given !== (given.type !== undefined && 'secret' in given)) ===
        ('type' in given || 'select' in given),
      'type takes text or secret, select takes text, and the others take neither',
    ),
);
export type Step = z.output<typeof step>;

/** How a page is brought into the state to be seen, and which part of it is taken. */
export const framing = () => ({
  viewport: z
    .string()
    .toLowerCase()
    .regex(
      new RegExp(`^(${Object.keys(VIEWPORTS).join('|')}|[1-9]\\d{1,3}x[1-9]\\d{1,3})$`),
      `must be WIDTHxHEIGHT, each from 10 to 9999, or one of ${Object.keys(VIEWPORTS).join(', ')}`,
    )
    .default('desktop')
    .describe('WIDTHxHEIGHT, or desktop (1280x720), wide, tablet or mobile'),
  full_page: z.boolean().default(false).describe('Take the whole page, and not only the viewport'),
  selector: selector.optional().describe('Take only this element'),
  wait_for: selector.optional().describe('Wait, after the steps, until this element is visible'),
  steps: z.array(step).max(50).default([]).meta({
    flag: 'step',
    description: 'What to do first, such as {"click": "#menu"} or {"type": "#q", "text": "tea"}',
  }),
  mask: z.array(selector).max(100).default([]).describe('Elements to cover, since they change by themselves'),
  color_scheme: z
    .enum(['light', 'dark'])
    .default('light')
    .describe('What the page is told that its reader prefers'),
  clock: z
    .string()
    .refine(
      (time) => time === 'real' || z.iso.datetime({ offset: true }).safeParse(time).success,
      'must be real, or a time such as 2025-06-01T12:00:00Z',
    )
    .default('2025-06-01T12:00:00Z')
    .describe("The time at which the page's clock is held, or real"),
  timeout_ms: z
    .int()
    .min(100)
    .max(600_000)
    .default(30_000)
    .describe('For loading, the steps and the screenshot together'),
});
export type Framing = z.output<z.ZodObject<ReturnType<typeof framing>>>;

export const page = () => ({
  url: z.string().min(1).max(8000).optional().describe("The page's address"),
  html: z
    .string()
    .max(8 << 20)
    .optional()
    .describe('Or its HTML'),
  ...framing(),
});
export type PageRequest = z.output<z.ZodObject<ReturnType<typeof page>>>;
