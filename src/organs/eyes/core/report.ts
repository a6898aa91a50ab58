import { type Comparison, extentOf } from '../../../protocol/eyes.ts';
import { inert } from '../../../protocol/inert.ts';
import { enclosing } from '../../../protocol/pages.ts';
import { sizeOf } from './findings.ts';

const POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";

const STYLE = `
:root { color-scheme: light dark; --line: light-dark(#d8dbe3, #333949); --muted: light-dark(#5d6475, #9aa2b5) }
body { margin: 24px; font: 15px/1.5 system-ui, sans-serif; background: light-dark(#f6f7f9, #0d0f14); overflow-wrap: anywhere }
h1 { margin: 0; font-size: 22px }
p, small, code { color: var(--muted) }
p { margin: 4px 0 }
main { display: grid; grid-template-columns: repeat(auto-fit, minmax(320px, 1fr)); gap: 16px; align-items: start; margin-top: 16px }
#large:checked ~ main { grid-template-columns: 1fr }
figure { margin: 0 }
figcaption { font-weight: 600; margin-bottom: 6px }
figure div { position: relative; width: fit-content; outline: 1px solid var(--line) }
img { display: block; max-width: 100% }
svg { position: absolute; inset: 0; width: 100%; height: 100% }
rect { fill: none; stroke: #e11d48; stroke-width: 1.5; vector-effect: non-scaling-stroke }
#outlines:not(:checked) ~ main svg { display: none }
label { margin-right: 16px }`;

const escaped = (text: string): string =>
  inert(text).replace(/[<>&"']/g, (mark) => `&#${mark.charCodeAt(0)};`);

/** One page with no script, which needs no other file. `base64Of` gives an image by its id. */
export function reportOf(comparison: Comparison, base64Of: (image: string) => string): string {
  const { name, before, after, difference, regions, changes, summary } = comparison;
  const outlines = regions
    .map(
      ({ x, y, width, height }) =>
        `<rect x="${x - 4}" y="${y - 4}" width="${width + 8}" height="${height + 8}"/>`,
    )
    .join('');
  const figure = (title: string, shown: Comparison['after']): string =>
    `<figure><figcaption>${title} <small>${sizeOf(shown)}</small></figcaption><div><img alt="${title}" src="data:image/png;base64,${base64Of(shown.image)}">
<svg viewBox="0 0 ${shown.width} ${shown.height}">${outlines}</svg></div></figure>`;
  const both = enclosing(before ?? after, after);
  const lines =
    changes.length > 0
      ? [
          ...comparison.new_errors.map((error) => `New error: <code>${escaped(error)}</code>`),
          ...changes.map(
            ({ element, what, tag }) =>
              `<b>${escaped(element)}</b> ${escaped(what)} <code>${/[#[.]/.test(tag) ? escaped(tag) : ''}</code>`,
          ),
        ]
      : summary.split('\n').map(escaped);
  return `<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<title>${escaped(name)}</title><style>${STYLE}</style>
<h1>${escaped(name)}</h1>
${before ? `<p>${extentOf(comparison)}</p>` : ''}
<ul>${lines.map((line) => `<li>${line}</li>`).join('\n')}</ul>
<input type="checkbox" id="outlines" checked> <label for="outlines">Outline the regions</label>
<input type="checkbox" id="large"> <label for="large">One below the other</label>
<main>
${before ? figure('Before', before) : ''}
${figure('After', after)}
${difference ? figure('Difference', { image: difference, ...both }) : ''}
</main>
</html>
`;
}
