import { type Comparison, extentOf, type Shot } from '../../protocol/eyes.ts';
import { formatUsage } from '../../protocol/models.ts';
import { labelOf, outlineOf } from '../../protocol/pages.ts';
import { clip, indent, inert, type Presenters, paint, paragraphs, titled } from './text.ts';

const OUTLINE_TOKENS = 800;

const line = (text: string): string => clip(text, 300);

function presentTroubles({
  console_errors,
  failed_requests,
}: Pick<Shot, 'console_errors' | 'failed_requests'>): string {
  return [
    ...console_errors.map((error) => `${paint('yellow', 'console:')} ${line(error)}`),
    ...failed_requests.map(
      ({ url, reason }) => `${paint('yellow', 'failed:')} ${line(url)} (${line(reason)})`,
    ),
  ].join('\n');
}

function presentShot(shot: Shot, name = shot.title || shot.url): string {
  return [
    `${paint('bold', line(name))}  ${shot.width}x${shot.height}  ${paint('cyan', shot.image)}`,
    inert(shot.file),
    !shot.still && paint('yellow', 'The page kept moving. Mask what moves, before you compare it.'),
    presentTroubles(shot),
  ]
    .filter(Boolean)
    .join('\n');
}

function presentComparison(comparison: Comparison, name?: string): string {
  const { changed, before, summary, report } = comparison;
  const lead = `${changed ? paint('red', '✗') : paint('green', '✓')} ${name ? `${line(name)}: ` : ''}`;
  const finding = changed && before ? `${extentOf(comparison)}\n${indent(inert(summary))}` : summary;
  return `${lead}${finding}${report ? `\nReport: ${inert(report)}` : ''}`;
}

export const eyesPresenters: Presenters = {
  'eyes.capture': (shot) =>
    paragraphs(presentShot(shot), inert(outlineOf(shot.elements, shot, OUTLINE_TOKENS))),
  'eyes.capture_app': ({ pages }) => paragraphs(...pages.map((page) => presentShot(page, page.name))),
  'eyes.diff': (comparison) => presentComparison(comparison),
  'eyes.check': (check) =>
    paragraphs(
      presentComparison(check, check.name),
      presentTroubles(check),
      check.changed && `If that is as it should be: ${paint('cyan', `autonomic eyes accept ${check.id}`)}`,
    ),
  'eyes.accept': ({ name, image }) => `${paint('green', '✓')} The baseline of ${line(name)} is now ${image}.`,
  'eyes.forget': ({ name }) => `Removed ${line(name)}.`,
  'eyes.baselines': ({ baselines, waiting }) =>
    paragraphs(
      titled(
        ['BASELINE', 'IMAGE', 'ACCEPTED', 'BY'],
        baselines.map(({ name, image, accepted_at, by }) => [
          clip(name, 50),
          image,
          accepted_at.slice(0, 10),
          line(by),
        ]),
      ),
      titled(
        ['WAITING', 'CHECK', 'FOUND'],
        waiting.map(({ name, id, summary }) => [clip(name, 50), id, clip(summary, 70)]),
      ),
    ) || 'This project has no baselines. Begin with: autonomic eyes check URL',
  'eyes.ask': ({ answer, evidence: { elements, image }, model, usage }) =>
    paragraphs(
      inert(answer),
      [
        ...elements.map(
          (element) => `In the page: ${line([labelOf(element), ...element.states].join(', '))}`,
        ),
        paint('dim', `${inert(model)} on ${image}: ${formatUsage(usage)}`),
      ].join('\n'),
    ),
  'eyes.comparisons': ({ comparisons }) =>
    paragraphs(...comparisons.map((each) => presentComparison(each, each.name))) ||
    'That run compared nothing.',
  'eyes.image': ({ png }) => png,
};
